"""Decide what to replace in the texts of one thread."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from urllib.parse import unquote

from replytree.pipeline.privacy import contacts
from replytree.pipeline.privacy.contacts import Edit
from replytree.pipeline.privacy.normalize import UNSPACED, fold, words_of
from replytree.pipeline.privacy.people import Mention, People
from replytree.pipeline.privacy.vocabulary import CommonWords, is_everyday, is_stop_word

Renamer = Callable[[str, str], str]

# Ours, and those that raw forum and mail text holds.
_HEADER = re.compile(
    r"""^(?:>\ ?)+(?!>)(\S.{0,79})\ wrote:\s*?$
      | ^[> ]*On\ .{6,60}[\dM],?\ ([^\d\s].{0,59}?)(?:\ <.{1,80}>)?\ wrote:
      | (?i:originally\ posted\ by):?\ ([^\n:]{1,40}?)(?:\ View\ Post|:|$)
      | (?i:\[quote(?:\ author|\ name)?=)["']?([^\]"',;\n]{1,80})""",
    re.MULTILINE | re.VERBOSE,
)
_HEADER_CUES = ("wrote:", "osted", "OSTED", "uote", "UOTE")
# The mark comes first and its context after, since a search for one of three characters is fast.
_HANDLE = re.compile(
    r"""[@＠/] (?: (?<!/) (?<![0-9A-Za-z_@].)                  # @name
                | (?<=@) (?:(?<![^\n].)|(?<=>\ .)) \           # @ name, at the start of a line
                | (?<=u/) (?<![\w/]u/) | (?<=/u/) (?<![\w/]/u/)  # u/name
        ) (\w(?:[\w.-]{0,60}\w)?)  (?:\ ([A-ZÀ-ÞА-Я][^\W\d_A-Z]+)\b)?""",
    re.VERBOSE,
)
MAY_HOLD_HEADER = r"(?i) wrote:|posted by|\[quote"
MAY_HOLD_HANDLE = r"[@＠]|\bu/"
_NOT_HANDLES = re.compile(
    r"all|everyone|here|Override|Test|Deprecated|param|returns?|throws|brief|media|import|property"
    r"|(?:static|class|abstract)method|dataclass|_|_Z\w+|\d[\d.-]*\w{0,3}"
)
_CODE_FOLLOWS = re.compile(r"[(=\\]|/\w")

_GREETING = re.compile(
    r"(?:[@＠] ?|\bu/|\b(?:hi|hello|hey|dear|thanks|thank you|thx|cheers|regards|sorry),? )$", re.IGNORECASE
)
_AGREEMENT = re.compile(
    r"(?:agreed? with|reply to|response to|according to|thanks to|\bcc:?) $", re.IGNORECASE
)
_LINE_START = re.compile(r"(?:^|\n)[>\s*~—–-]*$")
_SENTENCE_START = re.compile(r"(?:^|[\n.!?:…])[\s>\"'“‘(*\[—–-]*$|[\"“‘(\[]$")
_PAUSE = re.compile(r" ?(?:[,:;.!?)，：،]|[—–-]\s|\n|$)")
_CALL = re.compile(r" ?(?:[,:，：،]|[—–-]\s|\n|$)")
_REPORTED = re.compile(
    r"['’]s\b| (?:said|says|wrote|writes|asked|mentioned|pointed|suggested|noted)"
    r"| (?:is|was) (?:right|wrong|correct)"
)
_NEXT_NAME = re.compile(r" ([A-Z][a-z]+)\b")
_CAPITALISED_BEFORE = re.compile(r"\w [A-Z]\w+ $")
_NAME_GAP = re.compile(r"\n|[,;:!?] ")
_OPENING_CALL = re.compile(r"\n(?:(?:Hi|Hey|Thanks),? )?([A-Z]\w{2,20}) ?[,:]")
_JOINED = re.compile(r"\w[_.-]\w")
_CONTEXT = 24


class Masker:
    """Replaces the names of a thread's people by `rename(site, name)`."""

    def __init__(
        self, site: str, language: str | None, people: People, vocabulary: CommonWords, rename: Renamer
    ) -> None:
        self._site, self._language, self._people, self._vocabulary = site, language, people, vocabulary
        self._rename = partial(rename, site)

    def add_mentioned_names(self, text: str) -> None:
        """Learn the names of those who are quoted or mentioned, but write nothing in the thread."""
        quoted = (match[match.lastindex or 0] for match in _headers(text))
        handles = (text[slice(*span)] for span, name in self._handles(text, 0) if not name)
        # A handle in lower case is as often a word of code.
        for name in chain(quoted, (name for name in handles if not (name.isalpha() and name.islower()))):
            if self._person_called(name, 0) or UNSPACED.search(name) or self._is_ordinary(words_of(name)):
                continue
            if not any(map(self._vocabulary.is_subject, name.split())):
                self._people.add(name)

    def meet(self, name: str) -> None:
        if not self._people.called(name, 0):
            self._people.add(name)

    def rename(self, written: str, position: int) -> str:
        return self._rename(self._people.called(written, position) or written)

    def headers(self, text: str, position: int) -> Iterator[Edit]:
        for match in _headers(text):
            group = match.lastindex or 0
            yield Edit(*match.span(group), self.rename(match[group], position))

    def handles(self, text: str, position: int) -> Iterator[Edit]:
        for (start, stop), name in self._handles(text, position):
            yield Edit(start, stop, self._rename(name or text[start:stop]))

    def links(self, text: str) -> Iterator[Edit]:
        """Mask personal links, and claim the others unchanged so that nothing in them is taken for a name."""
        for match in contacts.links(text):
            is_private = contacts.is_personal(match[0]) or self.is_named_in(match[0])
            yield Edit(*match.span(), "[link]" if is_private else match[0])

    def is_named_in(self, address: str, *, in_full: bool = False) -> bool:
        address = unquote(address).replace(self._site, "")
        return any(
            (alias.owners or not in_full) and not self._is_ordinary(alias.words)
            for _, _, alias in self._people.mentions(address, fold(address))
        )

    def names(self, text: str, position: int) -> Iterator[Edit]:
        for call in _OPENING_CALL.finditer(f"\n{text}"):
            if not self._is_ordinary(words_of(call[1])) and (name := self._person_called(call[1], position)):
                yield Edit(call.start(1) - 1, call.end(1) - 1, self._rename(name))
        for mention in self._people.mentions(text, fold(text)):
            if self._means_person(text, mention):
                name = self._people.meant_by(mention.alias, position)
                yield Edit(mention.start, mention.stop, self._rename(name))

    def _handles(self, text: str, position: int) -> Iterator[tuple[tuple[int, int], str | None]]:
        """Yield the span of each @name, and the participant if it is one. A stranger's includes a surname."""
        for match in _HANDLE.finditer(text):
            handle, surname = match.groups()
            if _NOT_HANDLES.fullmatch(handle) or _CODE_FOLLOWS.match(text, match.end(1)):
                continue
            # Without spaces the handle runs on into the sentence, and `names` knows where it ends.
            if UNSPACED.search(handle) and any(
                not each.start for each in self._people.mentions(handle, fold(handle))
            ):
                continue
            name = self._person_called(handle, position)
            has_surname = not name and surname and not self._is_ordinary(words_of(surname))
            yield (match.start(1), match.end(2 if has_surname else 1)), name

    def _person_called(self, written: str, position: int) -> str | None:
        return self._people.called(written, position) or self._people.shortened_to(written, position)

    def _means_person(self, text: str, mention: Mention) -> bool:
        start, stop, alias = mention
        written, after = text[start:stop], text[stop : stop + _CONTEXT]
        # The mark keeps the cut from looking like the start of the text.
        before = text[:start] if start <= _CONTEXT else "#" + text[start - _CONTEXT : start]
        if _NAME_GAP.search(written) and written not in alias.owners:
            return False
        if before.endswith(("@", "＠")):
            return True
        is_stop = len(written) > 2 and written not in alias.owners and is_stop_word(written.lower())
        if is_stop or after.startswith(("'t", "’t")):
            return False
        if UNSPACED.search(written):
            return len(written) > 1 or _is_addressed(before, after)
        if not self._is_ordinary(alias.words):
            return bool(alias.owners) or _is_addressed(before, after) or not self._has_other_surname(after)
        if _JOINED.search(written) and any(written in owner for owner in alias.owners):
            return True
        if written.islower() and written not in alias.owners:
            return bool(_GREETING.search(before) and _PAUSE.match(after)) and not is_everyday(alias.words[0])
        return _is_addressed(before, after) or self._reads_as_name(before, written, after, mention)

    def _reads_as_name(self, before: str, written: str, after: str, mention: Mention) -> bool:
        """Return whether an ordinary word is used as a name, although nobody is addressed by it."""
        if len(written) < 3 or (written.isupper() and written not in mention.alias.owners):
            return False
        if written.islower() or not written[0].isupper():
            has_cue = " " in written or _AGREEMENT.search(before) or _REPORTED.match(after)
            return bool(has_cue) and not all(
                is_everyday(word, self._language) for word in mention.alias.words
            )
        if _GREETING.search(before) or _REPORTED.match(after) or (" " in written and written.istitle()):
            return True
        return not (
            _SENTENCE_START.search(before) or _CAPITALISED_BEFORE.search(before) or _NEXT_NAME.match(after)
        )

    def _has_other_surname(self, after: str) -> bool:
        """Return whether another's surname follows, as in Isaac Newton, where the first name must stay."""
        surname = _NEXT_NAME.match(after)
        return bool(surname and not self._is_ordinary(words_of(surname[1])))

    def _is_ordinary(self, words: Iterable[str]) -> bool:
        return all(self._vocabulary.is_ordinary(word, self._language) for word in words)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Apply edits to a text. Of edits that overlap, the first is made."""
    taken, chosen = bytearray(len(text)), []
    for edit in edits:
        if taken.find(1, edit.start, edit.stop) < 0:
            taken[edit.start : edit.stop] = b"\1" * (edit.stop - edit.start)
            chosen.append(edit)
    pieces, done = [], 0
    for start, stop, replacement in sorted(chosen):
        pieces += [text[done:start], replacement]
        done = stop
    return "".join([*pieces, text[done:]])


def written_names(text: str) -> set[str]:
    """Return whatever a quote header or an @mention in the text may give as a name."""
    names = {match[match.lastindex or 0] for match in _headers(text)}
    for match in _HANDLE.finditer(text):
        names |= {match[1], text[match.start(1) : match.end()]}
    return names


def _headers(text: str) -> Iterator[re.Match[str]]:
    """Find quote headers. Only lines with a cue are searched, as the pattern is slow."""
    lines = set()
    for cue in _HEADER_CUES:
        stop = 0
        while (found := text.find(cue, stop)) >= 0:
            stop = text.find("\n", found) + 1 or len(text)
            lines.add((text.rfind("\n", 0, found) + 1, stop))
    return (match for line in sorted(lines) for match in _HEADER.finditer(text, *line))


def _is_addressed(before: str, after: str) -> bool:
    """Return whether a word is greeted, starts a line as a call, or signs a line of its own."""
    return bool(
        (_GREETING.search(before) and _PAUSE.match(after))
        or (_LINE_START.search(before) and _CALL.match(after))
    )
