"""List the names that stand for nobody. Two posts signed with one are not by the same person."""

ANONYMOUS_NAMES = frozenset(
    {
        *("anonymous", "anonymous coward", "(anonymous)", "guest", "unknown", "unknown user", "[deleted]"),
        *("anonym", "anonyme", "anonymer", "anónimo", "anônimo", "anonimo", "anoniem", "anonim"),
        *("gast", "invité", "invitado", "ospite"),
        *("аноним", "анонимно", "анонимный", "гость", "匿名", "游客", "ناشناس"),
    }
)


def named_or_none(name: str | None) -> str | None:
    return None if name is None or name.lower() in ANONYMOUS_NAMES else name
