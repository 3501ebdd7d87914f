"""Column types: how a schema spells them, and which YSON values each admits."""

import json
from dataclasses import dataclass
from typing import Any

from yt.yson import YsonUint64

from standins.ytsaurus.errors import Code, YtError

DAYS = 49673
DAYS32 = 53375809
SECONDS = 86400
MICROSECONDS = SECONDS * 10**6
FLOAT_MAX = 3.4028234663852886e38

# Each integer type's physical type and inclusive range.
INTEGERS = {
    **{f"int{bits}": ("int64", -(1 << bits - 1), (1 << bits - 1) - 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": ("uint64", 0, (1 << bits) - 1) for bits in (8, 16, 32, 64)},
    "date": ("uint64", 0, DAYS - 1),
    "datetime": ("uint64", 0, DAYS * SECONDS - 1),
    "timestamp": ("uint64", 0, DAYS * MICROSECONDS - 1),
    "interval": ("int64", 1 - DAYS * MICROSECONDS, DAYS * MICROSECONDS - 1),
    "date32": ("int64", -DAYS32, DAYS32 - 2),
    "datetime64": ("int64", -DAYS32 * SECONDS, (DAYS32 - 1) * SECONDS - 1),
    "timestamp64": ("int64", -DAYS32 * MICROSECONDS, (DAYS32 - 1) * MICROSECONDS - 1),
    "interval64": ("int64", -9223339708800000000, 9223339708800000000),
}
SIMPLE = {
    **{name: kind for name, (kind, _, _) in INTEGERS.items()},
    **dict.fromkeys(("float", "double"), "double"),
    **dict.fromkeys(("string", "utf8", "json", "uuid"), "string"),
    **dict.fromkeys(("null", "void"), "null"),
    "bool": "boolean",
    "yson": "any",
}
PYTHON_TYPES = {
    "int64": int,
    "uint64": YsonUint64,
    "double": float,
    "boolean": bool,
    "string": str,
    "null": type(None),
}
OLD_NAMES = {"bool": "boolean", "yson": "any"}


def violation(message: str) -> YtError:
    return YtError(message, Code.SCHEMA_VIOLATION)


@dataclass(frozen=True)
class Type:
    name: str
    items: tuple["Type", ...] = ()
    members: tuple[str, ...] | None = None  # the items' names, in a struct or a named variant
    precision: int = 0
    scale: int = 0
    tag: str = ""

    @property
    def untagged(self) -> "Type":
        return self.items[0].untagged if self.name == "tagged" else self

    @property
    def nullable(self) -> bool:
        return self.untagged.name in ("optional", "null", "void")

    @property
    def core(self) -> "Type":
        """What a cell that is not NULL holds."""
        bare = self.untagged
        return (
            bare.items[0].untagged
            if bare.name == "optional" and not bare.items[0].nullable
            else bare
        )

    @property
    def kind(self) -> str:
        """The physical type, which is all that queries see."""
        return "string" if self.core.name == "decimal" else SIMPLE.get(self.core.name, "composite")

    @property
    def old_name(self) -> str:
        name = self.core.name
        return (
            OLD_NAMES.get(name, name)
            if name in SIMPLE
            else "string"
            if name == "decimal"
            else "any"
        )

    def describe(self) -> Any:
        """The type_v3 spelling."""
        if self.name in SIMPLE:
            return self.name
        items = [item.describe() for item in self.items]
        if self.name == "decimal":
            details = {"precision": self.precision, "scale": self.scale}
        elif self.name == "dict":
            details = {"key": items[0], "value": items[1]}
        elif self.members is not None:
            details = {
                "members": [
                    {"name": name, "type": item}
                    for name, item in zip(self.members, items, strict=False)
                ]
            }
        elif self.name in ("tuple", "variant"):
            details = {"elements": [{"type": item} for item in items]}
        else:
            details = {"item": items[0]} | ({"tag": self.tag} if self.tag else {})
        return {"type_name": self.name} | details

    def admit(self, value: Any) -> Any:
        """The value as it is stored; raises if the type has no such value."""
        if self.name == "yson":
            return value
        if self.name == "tagged":
            return self.items[0].admit(value)
        if self.name == "optional":
            return self._admit_optional(value)
        if self.name in SIMPLE or self.name == "decimal":
            _expect(value, PYTHON_TYPES[self.kind], self)
            self.check_scalars([value])
            return value
        if self.name == "struct":
            return self._admit_struct(_expect(value, dict, self))
        return self._admit_sequence(_expect(value, list, self))

    def check_scalars(self, values: list[Any]) -> None:
        """Checks values that are already known to be of the right physical type."""
        if self.name in INTEGERS:
            _, lowest, highest = INTEGERS[self.name]
            for value in (min(values, default=0), max(values, default=0)):
                if not lowest <= value <= highest:
                    raise violation(
                        f"Value {int(value)} is out of allowed range [{lowest}, {highest}]"
                    )
        elif self.name in ("float", "utf8", "json", "uuid", "decimal") and not all(
            map(self._is_valid, values)
        ):
            raise violation(f"Not a valid {self.name} value")

    def _is_valid(self, value: Any) -> bool:
        if self.name == "float":
            return not FLOAT_MAX < abs(value) < float("inf")
        if self.name == "uuid":
            return len(value) == 16
        if self.name == "decimal":
            size = next(
                size
                for size, digits in ((4, 9), (8, 18), (16, 38), (32, 76))
                if self.precision <= digits
            )
            sign = 1 << 8 * size - 1
            number = int.from_bytes(value.encode("latin-1"), "big") - sign
            special = number in (sign - 1, sign - 2, 2 - sign)  # NaN and the infinities
            return len(value) == size and (special or abs(number) < 10**self.precision)
        try:
            text = value.encode("latin-1").decode()
            if self.name == "json":
                json.loads(text, parse_constant=int)  # int() refuses NaN and Infinity
        except ValueError:
            return False
        return True

    def _admit_optional(self, value: Any) -> Any:
        if value is None:
            return None
        if self.items[0].nullable:
            return _admit_each(self.items, _expect(value, list, self))
        return self.items[0].admit(value)

    def _admit_struct(self, value: dict[str, Any]) -> dict[str, Any]:
        for name in value.keys() - self.members:
            raise violation(f'Unknown field "{name}" while parsing a struct')
        for name, item in zip(self.members, self.items, strict=False):
            if name not in value and not item.nullable:
                raise violation(f'Field "{name}" is missing while parsing a struct')
        return {
            name: item.admit(value.get(name))
            for name, item in zip(self.members, self.items, strict=False)
        }

    def _admit_sequence(self, value: list[Any]) -> list[Any]:
        if self.name == "list":
            return [self.items[0].admit(item) for item in value]
        if self.name == "dict":
            return [_admit_each(self.items, _expect(pair, list, self)) for pair in value]
        if self.name == "tuple":
            return _admit_each(self.items, value)
        tags = self.members or range(len(self.items))
        if len(value) != 2 or type(value[0]) not in (int, str) or value[0] not in tags:
            raise violation("Expected the name or index of a variant's alternative, and its value")
        return [value[0], self.items[tags.index(value[0])].admit(value[1])]


def _expect(value: Any, python_type: type, column_type: Type) -> Any:
    if type(value) is not python_type:
        raise violation(f'Invalid type: expected "{column_type.name}", got {value!a:.80}')
    return value


def _admit_each(types: tuple[Type, ...], values: list[Any]) -> list[Any]:
    if len(types) != len(values):
        raise violation(f"Expected {len(types)} items, got {len(values)}")
    return [item.admit(value) for item, value in zip(types, values, strict=False)]


def parse_old_type(name: Any, required: bool) -> Type:
    new_name = {old: new for new, old in OLD_NAMES.items()}.get(str(name), str(name))
    if name in tuple(OLD_NAMES) or new_name not in SIMPLE:
        raise YtError(f'Error parsing ESimpleLogicalValueType value "{name}"')
    simple = Type(new_name)
    return simple if required or simple.nullable else Type("optional", (simple,))


def parse_type(description: Any) -> Type:
    details = description if isinstance(description, dict) else {"type_name": description}
    try:
        return _parse_details(details["type_name"], details)
    except (KeyError, TypeError) as error:
        raise YtError(f"Malformed type_v3: {error}") from None


def _parse_details(name: str, details: dict[str, Any]) -> Type:
    if name in SIMPLE:
        return Type(name)
    if name == "decimal":
        if not (1 <= details["precision"] <= 76 and 0 <= details["scale"] <= details["precision"]):
            raise YtError("Invalid decimal precision or scale")
        return Type(name, precision=details["precision"], scale=details["scale"])
    if name in ("optional", "list", "tagged"):
        return Type(
            name, (parse_type(details["item"]),), tag=details["tag"] if name == "tagged" else ""
        )
    if name == "dict":
        return Type(name, (parse_type(details["key"]), parse_type(details["value"])))
    if name == "struct" or (name == "variant" and "members" in details):
        members = tuple(member["name"] for member in details["members"])
        if len(set(members)) < len(members):
            raise YtError("A struct field name is used twice")
        return Type(
            name, tuple(parse_type(member["type"]) for member in details["members"]), members
        )
    if name in ("tuple", "variant"):
        return Type(name, tuple(parse_type(element["type"]) for element in details["elements"]))
    raise YtError(f'"{name}" is not a valid type name')
