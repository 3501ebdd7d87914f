"""The YSON and JSON formats of parameters, results and rows."""

import json
from typing import Any

import yt_yson_bindings
from yt import yson

from standins.ytsaurus.errors import Unsupported, YtError
from standins.ytsaurus.values import INT64_MAX

DEFAULT_MODES = {
    "complex_type_mode": "named",
    "string_keyed_dict_mode": "positional",
    "decimal_mode": "binary",
    "time_mode": "binary",
    "uuid_mode": "binary",
}


def attributes_of(value: Any) -> dict[str, Any]:
    return getattr(value, "attributes", {})


def with_attributes(value: Any, attributes: dict[str, Any]) -> Any:
    if not attributes:
        return value
    node = yson.to_yson_type(value, encoding="latin-1")
    node.attributes = attributes
    return node


def parse_yson(data: bytes, yson_type: str = "node") -> Any:
    try:
        value = yt_yson_bindings.loads(
            data, yson_type=yson_type, always_create_attributes=False, encoding="latin-1"
        )
        return value if yson_type == "node" else list(value)
    except yson.YsonError as error:
        raise YtError(
            "Error occurred while parsing YSON", inner=YtError(ascii(str(error)))
        ) from None


def print_yson(value: Any, style: str = "text", yson_type: str = "node") -> bytes:
    return yt_yson_bindings.dumps(value, yson_format=style, yson_type=yson_type, encoding="latin-1")


def _from_json(value: Any) -> Any:
    if isinstance(value, dict):
        if "$value" in value:
            return with_attributes(
                _from_json(value["$value"]), _from_json(value.get("$attributes", {}))
            )
        return {_from_json(name): _from_json(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_from_json(item) for item in value]
    if isinstance(value, str):
        value.encode("latin-1")  # code points above 255 are refused
    return yson.YsonUint64(value) if type(value) is int and value > INT64_MAX else value


def _to_json(value: Any) -> Any:
    if isinstance(value, dict):
        plain = {name: _to_json(item) for name, item in value.items()}
    elif isinstance(value, list):
        plain = [_to_json(item) for item in value]
    elif isinstance(value, yson.YsonBoolean):
        plain = bool(value)
    else:
        plain = None if isinstance(value, yson.YsonEntity) else value
    attributes = attributes_of(value)
    return {"$attributes": _to_json(attributes), "$value": plain} if attributes else plain


def _parse_json(data: bytes) -> Any:
    try:
        return _from_json(json.loads(data))
    except ValueError as error:
        raise YtError("Error parsing JSON", inner=YtError(ascii(str(error)))) from None


def _print_json(value: Any) -> bytes:
    try:
        return json.dumps(
            _to_json(value), ensure_ascii=False, allow_nan=False, separators=(",", ":")
        ).encode()
    except ValueError:
        raise YtError("Unexpected NaN or infinity during JSON writing") from None


class Format:
    def __init__(self, description: Any) -> None:
        self.name = str(description)
        self.options = attributes_of(description)
        self.style = self.options.get("format", "binary")
        if self.name not in ("yson", "json"):
            raise Unsupported(f'the format "{self.name}"')
        if self.style not in ("binary", "text", "pretty"):
            raise YtError(f'Error parsing EYsonFormat value "{self.style}"')

    @property
    def content_type(self) -> str:
        return "application/json" if self.name == "json" else f"application/x-yt-yson-{self.style}"

    def require_default_modes(self) -> None:
        for option, default in DEFAULT_MODES.items():
            if self.options.get(option, default) != default:
                raise Unsupported(f"{option} other than {default}")

    def parse(self, data: bytes) -> Any:
        return parse_yson(data) if self.name == "yson" else _parse_json(data)

    def print(self, value: Any) -> bytes:
        return print_yson(value, self.style) if self.name == "yson" else _print_json(value)

    def parse_rows(self, data: bytes) -> list[dict[str, Any]]:
        self.require_default_modes()
        if self.name == "yson":
            rows = parse_yson(data, "list_fragment")
        else:
            rows = [_parse_json(line) for line in data.splitlines() if line.strip()]
        if set(map(type, rows)) - {dict}:
            raise YtError("Invalid row format, map expected")
        return rows

    def print_rows(self, rows: list[Any]) -> bytes:
        if self.name == "yson":
            return print_yson(rows, self.style, "list_fragment")
        return b"".join([_print_json(row) + b"\n" for row in rows])
