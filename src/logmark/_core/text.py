"""Words and lists for messages."""

from collections.abc import Iterable, Sequence


def vocabulary(text: str) -> frozenset[str]:
    """A set of words, written with spaces between them."""
    return frozenset(text.split())


def several(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """None, one name or many, as a tuple."""
    return () if names is None else (names,) if isinstance(names, str) else tuple(map(str, names))


def brief(names: Sequence[str], most: int = 5) -> str:
    """The first few names, unquoted, and how many more there are."""
    shown = ", ".join(name if len(name) <= 40 else name[:37] + "..." for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    """A number with its noun, in the plural where it needs one."""
    plural = noun[:-1] + "ies" if noun.endswith("ry") else noun + "s"
    return f"{number:,} {noun if number == 1 else plural}"


def titled(reasons: str, name: str | None, own: bool) -> str:
    """An episode's reasons after its name. One that spread from a similar episode says so."""
    return f"{name if own else f'Like {name}'}: {reasons}" if name else reasons
