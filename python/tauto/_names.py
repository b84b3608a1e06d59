"""Help with mistyped names."""

from collections.abc import Iterable


def closest(name: object, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """The known name that was probably meant. Case does not count, and `likeness` is from 0 to 1."""
    import difflib  # only a failing call needs it

    by_lower_case = {other.lower(): other for other in known}
    matches = difflib.get_close_matches(str(name).lower(), by_lower_case, 1, likeness)
    return by_lower_case[matches[0]] if matches else None


def suggestion(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name. It is empty if no known name is near."""
    meant = closest(name, known)
    return f"; did you mean {meant!r}?" if meant else ""
