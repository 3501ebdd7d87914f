"""Cell values. NULL is an ordinary value below all others, so rows sort and compare as tuples."""

INT64_MIN = -(1 << 63)
INT64_MAX = (1 << 63) - 1
UINT64_MAX = (1 << 64) - 1


class Extreme:
    """Equal only to itself, and on one side of everything else."""

    __slots__ = ("_lowest", "_name")

    def __init__(self, name: str, lowest: bool) -> None:
        self._name = name
        self._lowest = lowest

    def __lt__(self, other: object) -> bool:
        return self._lowest and other is not self

    def __le__(self, other: object) -> bool:
        return self._lowest or other is self

    def __gt__(self, other: object) -> bool:
        return not self <= other

    def __ge__(self, other: object) -> bool:
        return not self < other

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return self._name


NULL = Extreme("#", lowest=True)  # None, by contrast, is the YSON entity inside a value
TOP = Extreme("<max>", lowest=False)  # closes a key prefix from above
OMITTED = Extreme("<omitted>", lowest=True)  # a cell that an update leaves alone

Row = tuple


def wrap(kind: str, number: int) -> int:
    """The number as 64-bit arithmetic leaves it."""
    if kind == "uint64":
        return number & UINT64_MAX
    return ((number - INT64_MIN) & UINT64_MAX) + INT64_MIN


def as_bytes(text: str) -> str:
    """Python text as a YSON string."""
    return text.encode().decode("latin-1")
