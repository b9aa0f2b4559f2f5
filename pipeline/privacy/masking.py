"""Decide what to replace in the texts of one thread."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from urllib.parse import unquote

from replytree.pipeline.privacy.code import is_code
from replytree.pipeline.privacy.edits import Edit, Edits
from replytree.pipeline.privacy.links import find_links, is_personal
from replytree.pipeline.privacy.markup import find_headers
from replytree.pipeline.privacy.normalize import UNSPACED, fold, words_of
from replytree.pipeline.privacy.people import Alias, Mention, People
from replytree.pipeline.privacy.vocabulary import CommonWords, is_everyday, is_stop_word, is_well_known

Renamer = Callable[[str, str], str]

# The mark comes first and its context after, since a search for one of three characters is fast.
_HANDLE = re.compile(
    r"""[@＠/] (?: (?<!/) (?<![0-9A-Za-z_@].)                  # @name
                | (?<=@) (?:(?<![^\n].)|(?<=>\ .)) \           # @ name, at the start of a line
                | (?<=u/) (?<![\w/]u/) | (?<=/u/) (?<![\w/]/u/)  # u/name
        ) (\w(?:[\w.-]{0,60}\w)?)  (?:\ ([A-ZÀ-ÞА-Я][^\W\d_A-Z]+)\b)?""",
    re.VERBOSE,
)
MAY_HOLD_HANDLE = r"[@＠]|\bu/"
_NOT_HANDLES = re.compile(
    r"all|everyone|here|Override|Test|Deprecated|param|returns?|throws|brief|media|import|property"
    r"|(?:static|class|abstract)method|dataclass|_|_Z\w+|\d[\d.-]*\w{0,3}"
    r"|(?:sub)?package|author|version|copyright|license|var|see|since|link|todo|deprecated|type|include|mixin"
    r"|font-face|keyframes|charset|interface|implementation|end|echo|latest|types"
)
_CODE_FOLLOWS = re.compile(r"[(=\\]|/\w| :?= ")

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
_DETERMINER = re.compile(r"\b(the|an?|my|your|planet) $", re.IGNORECASE)
_COMPOUND_BEFORE, _COMPOUND_AFTER = re.compile(r"(?<![\w:-])[\w:-]*$"), re.compile(r"[\w:-]*(?:\(\S)?")
_JOINT = re.compile(r"\w(?:[-_(]|::)(?=\S)")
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
        quoted = (match[match.lastindex or 0] for match in find_headers(text))
        handles = (text[slice(*span)] for span, name in self._handles(text, 0) if not name)
        # A handle in lower case is as often a word of code.
        for name in chain(quoted, (name for name in handles if not (name.isalpha() and name.islower()))):
            if self._person_called(name, 0) or UNSPACED.search(name) or self._is_ordinary(words_of(name)):
                continue
            if not any(map(self._vocabulary.is_subject, name.split())):
                self._people.add(name)

    def add_name(self, name: str) -> None:
        """Learn the name of somebody who wrote nothing in the thread."""
        if not self._people.is_called(name):
            is_personal_name = 1 < len(name.split()) < 4 and not self._is_ordinary(words_of(name))
            self._people.add(name, has_parts=is_personal_name)

    def rename(self, written: str, position: int) -> str:
        return self._rename(self._people.called(written, position) or written)

    def headers(self, text: str, position: int) -> Iterator[Edit]:
        for match in find_headers(text):
            group = match.lastindex or 0
            yield Edit(*match.span(group), self.rename(match[group], position))

    def handles(self, text: str, position: int) -> Iterator[Edit]:
        for (start, stop), name in self._handles(text, position):
            yield Edit(start, stop, self._rename(name or text[start:stop]))

    def links(self, text: str) -> Iterator[Edit]:
        """Mask personal links, and claim the others unchanged so that nothing in them is taken for a name."""
        for match in find_links(text):
            is_private = is_personal(match[0]) or self.is_named_in(match[0])
            yield Edit(*match.span(), "[link]" if is_private else match[0])

    def is_named_in(self, address: str, *, in_full: bool = False) -> bool:
        address = unquote(address).replace(self._site, "")
        return any(
            (alias.owners or not in_full) and (not self._is_ordinary(alias.words) or self._is_handle(alias))
            for _, _, alias in self._people.mentions(address, fold(address))
        )

    def names(self, text: str, position: int, made: Edits | None = None) -> Iterator[Edit]:
        """Yield an edit for each name, and spare the work where one has been `made` already."""
        for call in _OPENING_CALL.finditer(f"\n{text}"):
            if not self._is_ordinary(words_of(call[1])) and (name := self._person_called(call[1], position)):
                yield Edit(call.start(1) - 1, call.end(1) - 1, self._rename(name))
        for mention in self._people.mentions(text, fold(text)):
            start, stop, alias = mention
            if made and made.overlaps(start, stop):
                continue
            # The mark keeps the cut from looking like the start of the text.
            before = text[:start] if start <= _CONTEXT else "#" + text[start - _CONTEXT : start]
            after = text[stop : stop + _CONTEXT]
            if self._means_person(before, text[start:stop], after, mention):
                name = self._people.meant_by(alias, position)
                if not self._is_a_thing(text, mention, before, after, self._people.wrote_by(name, position)):
                    yield Edit(start, stop, self._rename(name))

    def _handles(self, text: str, position: int) -> Iterator[tuple[tuple[int, int], str | None]]:
        """Yield the span of each @name, and the participant if it is one. A stranger's includes a surname."""
        if not ("@" in text or "＠" in text or "u/" in text):
            return
        for match in _HANDLE.finditer(text):
            handle, surname = match.groups()
            if _CODE_FOLLOWS.match(text, match.end(1)):
                continue
            is_suspect = _NOT_HANDLES.fullmatch(handle) or is_code(text, match.start())
            if is_suspect and not self._people.has_written(handle):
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

    def _means_person(self, before: str, written: str, after: str, mention: Mention) -> bool:
        alias = mention.alias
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

    def _is_a_thing(self, text: str, mention: Mention, before: str, after: str, has_written: bool) -> bool:
        """Return whether a word of somebody's name is here part of code, or names a thing such as Earth."""
        start, stop, alias = mention
        written, is_ordinary = text[start:stop], self._is_ordinary(alias.words)
        if not written.isalpha() or UNSPACED.match(written) or before.endswith(("@", "＠", "/", "~")):
            return False
        if (alias.owners and not is_ordinary and not written.islower()) or _is_addressed(before, after):
            return False
        if written.islower():
            compound = _COMPOUND_BEFORE.findall(before)[0] + written + _COMPOUND_AFTER.findall(after)[0]
            joints = len(_JOINT.findall(compound))
            if is_ordinary:
                return bool(joints) or is_code(text, start)
            return joints > 1 or (bool(joints or not alias.owners) and is_code(text, start))
        if _AGREEMENT.search(before) or (_REPORTED.match(after) and after[0] == " "):
            return False
        if is_well_known(written) or (is_ordinary and is_code(text, start)):
            return True
        if (determiner := _DETERMINER.search(before)) and (is_ordinary or determiner[1].lower() != "the"):
            return True
        return self._vocabulary.is_proper_noun(written) and bool(is_ordinary or determiner or not has_written)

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

    def _is_handle(self, alias: Alias) -> bool:
        """Return whether this is a whole name such as `zq_77`, whose parts are too short to tell alone."""
        letters = [word for word in alias.words if not word.isdecimal()]
        has_both = 0 < len(letters) < len(alias.words)
        return bool(alias.owners) and has_both and not is_everyday("".join(letters), self._language)

    def _is_ordinary(self, words: tuple[str, ...]) -> bool:
        return self._vocabulary.are_ordinary(words, self._language)


def written_names(text: str) -> set[str]:
    """Return whatever a quote header or an @mention in the text may give as a name."""
    names = {match[match.lastindex or 0] for match in find_headers(text)}
    for match in _HANDLE.finditer(text):
        names |= {match[1], text[match.start(1) : match.end()]}
    return names


def _is_addressed(before: str, after: str) -> bool:
    """Return whether a word is greeted, starts a line as a call, or signs a line of its own."""
    return bool(
        (_GREETING.search(before) and _PAUSE.match(after))
        or (_LINE_START.search(before) and _CALL.match(after))
    )
