"""How a command travels over HTTP: parameters, formats, compression, framing and errors."""

import base64
import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import count, takewhile
from typing import Any
from urllib.parse import parse_qsl

from standins.messages import Request, Response
from standins.ytsaurus.errors import YtError
from standins.ytsaurus.formats import Format, parse_yson, with_attributes

MEDIA_TYPES = {
    "application/json": "json",
    **{
        f"application/x-yt-yson-{style}": with_attributes("yson", {"format": style})
        for style in ("binary", "text", "pretty")
    },
}
TEXT_YSON = MEDIA_TYPES["application/x-yt-yson-text"]
WINDOW_BITS = {"gzip": 31, "deflate": 15}
DETECT_HEADER = 47
FRAME_BYTES = 50_021  # a prime, so that frames do not line up with rows
KEEP_ALIVE_FRAME = b"\x02"


class HttpError(Exception):
    """A refusal that has a status of its own."""

    def __init__(self, status: int, error: YtError) -> None:
        self.response = error_response(error.tree(), status)
        if status == 503:
            self.response.headers["Retry-After"] = "60"


def error_fields(tree: dict[str, Any]) -> dict[str, str]:
    return {
        "X-YT-Error": json.dumps(tree),
        "X-YT-Response-Code": str(tree["code"]),
        "X-YT-Response-Message": json.dumps(tree["message"]),
    }


def error_response(tree: dict[str, Any], status: int = 400) -> Response:
    body = json.dumps(tree, ensure_ascii=False).encode()
    return Response(status, body, {"Content-Type": "application/json", **error_fields(tree)})


def _header(request: Request, name: str) -> bytes | None:
    """A header's value, whether it came whole or as numbered parts of its base64."""
    if name in request.headers:
        return request.headers[name].encode("latin-1")
    parts = (
        request.headers.get(f"{name}{index}") or request.headers.get(f"{name}-{index}")
        for index in count()
    )
    try:
        return base64.b64decode("".join(takewhile(bool, parts)), validate=True) or None
    except ValueError:
        raise YtError(f"Header {name} is not valid base64") from None


@lru_cache(maxsize=16)
def _header_format(description: str) -> Format:
    return Format(parse_yson(description.encode("latin-1")))


class Envelope:
    def __init__(self, request: Request, takes: str, gives: str) -> None:
        self.request = request
        self.header_format = _header_format(request.headers.get("x-yt-header-format", "json"))
        self.parameters: dict[str, Any] = {}
        for name in ("input", "output"):
            if value := _header(request, f"x-yt-{name}-format"):
                self.parameters[f"{name}_format"] = self.header_format.parse(value)
        self.parameters.update(parse_qsl(request.query, encoding="latin-1"))
        if value := _header(request, "x-yt-parameters"):
            self._merge(self.header_format.parse(value))
        self.body = request.body
        if request.method == "POST":
            if request.headers.get("content-encoding", "identity") != "identity":
                raise YtError("Content-Encoding is not supported in POST body")
            if self.body:
                self._merge(self._format("input", "content-type", "tabular").parse(self.body))
            self.body = b""
        elif takes != "null":
            self._decompress()
        self.input_format = self._format("input", "content-type", takes)
        self.output_format = self._format("output", "accept", gives)
        self.encoding = self._choose_encoding()

    def reply(
        self, chunks: Iterable[bytes], parameters: dict[str, Any], may_frame: bool
    ) -> Response:
        """A failure among the chunks ends the body normally, and goes in the trailers."""
        response = Response(
            headers={
                "Content-Type": self.output_format.content_type,
                "Content-Encoding": self.encoding,
            }
        )
        response.headers["Trailer"] = "X-YT-Error, X-YT-Response-Code, X-YT-Response-Message"
        if parameters:
            text = Format(TEXT_YSON) if self.header_format.name == "yson" else self.header_format
            response.headers["X-YT-Response-Parameters"] = text.print(parameters).decode("latin-1")
        response.body = _until_failure(chunks, response.trailers)
        if may_frame and "x-yt-accept-framing" in self.request.headers:
            response.headers["X-YT-Framing"] = "1"
            response.body = _framed(response.body)
        if self.encoding != "identity":
            response.body = _compressed(response.body, WINDOW_BITS[self.encoding])
        return response

    def _merge(self, parameters: Any) -> None:
        if not isinstance(parameters, dict):
            raise YtError("Parameters must be a map")
        self.parameters.update(parameters)

    def _format(self, direction: str, header: str, data_type: str) -> Format:
        default = MEDIA_TYPES.get(
            self.request.headers.get(header), TEXT_YSON if data_type == "tabular" else "json"
        )
        return Format(self.parameters.get(f"{direction}_format", default))

    def _decompress(self) -> None:
        encoding = self.request.headers.get("content-encoding", "identity")
        if encoding == "identity":
            return
        if encoding not in WINDOW_BITS:
            raise HttpError(415, YtError(f'Unsupported Content-Encoding "{encoding}"'))
        parts = []
        try:
            while self.body:
                stream = zlib.decompressobj(DETECT_HEADER)
                parts.append(stream.decompress(self.body))
                self.body = stream.unused_data
        except zlib.error as error:
            raise YtError(f"Error decompressing the request: {error}") from None
        self.body = b"".join(parts)

    def _choose_encoding(self) -> str:
        for item in self.request.headers.get("accept-encoding", "identity").split(","):
            if (name := item.partition(";")[0].strip()) in ("identity", *WINDOW_BITS):
                return name
        raise HttpError(
            415,
            YtError(
                "Could not determine feasible Content-Encoding given Accept-Encoding constraints"
            ),
        )


def _until_failure(chunks: Iterable[bytes], trailers: dict[str, str]) -> Iterator[bytes]:
    try:
        yield from chunks
    except YtError as error:
        trailers.update(error_fields(error.tree()))


def _framed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    yield KEEP_ALIVE_FRAME
    for chunk in chunks:
        for start in range(0, len(chunk), FRAME_BYTES):
            frame = chunk[start : start + FRAME_BYTES]
            yield struct.pack("<BI", 1, len(frame)) + frame


def _compressed(chunks: Iterable[bytes], window_bits: int) -> Iterator[bytes]:
    compressor = zlib.compressobj(1, wbits=window_bits)
    yield from map(compressor.compress, chunks)
    yield compressor.flush()
