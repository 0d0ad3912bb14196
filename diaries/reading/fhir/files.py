"""Bundles, single resources, NDJSON and folders of them become one stream of resources."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, get_args

import msgspec

from diaries.errors import Refusal
from diaries.reading.fhir.shapes import Bundle, Other, Used
from diaries.reading.files import Upload

LARGEST_DOCUMENT = 1_000_000_000  # bytes of one JSON file, which is held whole
LONGEST_LINE = 20_000_000  # bytes; NDJSON is read a line at a time
DEEPEST = 30  # bundles in bundles, and items in items
TOO_DEEP = f"nests more than {DEEPEST} deep, which is the limit"

type FhirSource = str | PathLike[str] | Upload | Mapping[str, Any]

_USED, _OTHER = msgspec.json.Decoder(Used), msgspec.json.Decoder(Other)
_USED_TYPES = [shape.__name__ for shape in get_args(Used)]
_ESCAPE = re.compile(rb"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..|(u[dD][89a-fA-F]..))")
_LINES = (".ndjson", ".jsonl")


class Unused(NamedTuple):
    kind: str
    why: str


class Faulty(NamedTuple):
    """A resource that breaks the specification, or a line that is not JSON."""

    kind: str  # empty for such a line
    where: str
    content: bytes


class Deleted(NamedTuple):
    address: str
    when: str


type Found = Used | Unused | Faulty | Deleted
NOT_FHIR = _OTHER_JSON, _OTHER_FILE = Unused("JSON", "not FHIR"), Unused("files", "not JSON or NDJSON")


def resources(sources: Iterable[FhirSource]) -> Iterator[tuple[Found, str]]:
    """Each with the `fullUrl` that its bundle gives it."""
    for source in sources:
        if isinstance(source, Upload):
            yield from _in_file(source.name, io.BytesIO(source.content))
        elif isinstance(source, Mapping):
            yield from _in_memory(source)
        else:
            yield from _at_path(Path(source))


def decoded(content: bytes | msgspec.Raw, where: str = "") -> Used | Unused | Faulty:
    try:
        return _USED.decode(content)
    except (msgspec.ValidationError, UnicodeDecodeError) as error:
        fault = "it is not UTF-8" if isinstance(error, UnicodeDecodeError) else str(error).replace("`", "")
    if "got null -" in fault:  # FHIR has no nulls, but programs that write it from objects or tables leave them in
        with suppress(ValueError):
            return _USED.decode(msgspec.json.encode(_without_nulls(msgspec.json.decode(content))))
    try:
        kind = _OTHER.decode(content).resource_type
    except msgspec.ValidationError:
        kind = None
    if kind in _USED_TYPES:
        return Faulty(kind, f"{where}: {fault}", bytes(content))
    is_named = isinstance(kind, str) and kind.isalpha() and len(kind) < 50
    return Unused(kind, "type not read") if is_named else _OTHER_JSON


def _without_nulls(element: Any) -> Any:
    if isinstance(element, dict):
        return {name: _without_nulls(part) for name, part in element.items() if part is not None}
    return [_without_nulls(part) for part in element if part is not None] if isinstance(element, list) else element


def _in_memory(resource: Mapping[str, Any]) -> Iterator[tuple[Found, str]]:
    try:
        content = json.dumps(dict(resource), allow_nan=False).encode()
    except RecursionError:
        raise Refusal(f"The FHIR resource {TOO_DEEP}.") from None
    except TypeError, ValueError:
        raise Refusal("The FHIR resource holds something that is not JSON, such as NaN.") from None
    return _in_file("The FHIR resource", io.BytesIO(content))


def _at_path(path: Path) -> Iterator[tuple[Found, str]]:
    try:
        if not path.is_dir():
            with path.open("rb") as file:
                yield from _in_file(path.name, file)
            return
        for inside in sorted(path.rglob("*")):
            if not inside.is_file() or any(part.startswith(".") for part in inside.relative_to(path).parts):
                continue
            if inside.name.lower().removesuffix(".gz").endswith((".json", *_LINES)):
                yield from _at_path(inside)
            else:
                yield _OTHER_FILE, ""
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None


def _in_file(name: str, file: Any) -> Iterator[tuple[Found, str]]:
    try:
        file = _as_utf8(gzip.open(file) if name.lower().endswith(".gz") else file, name)  # noqa: SIM115
        if name.lower().removesuffix(".gz").endswith(_LINES) or _has_lines(file):
            yield from _in_lines(name, file)
            return
        content = _mended(_whole(file, name))
        if content[:100].lstrip().startswith(b"<"):
            raise Refusal(f"{name} is XML. Give FHIR as JSON or NDJSON.")
        is_list = content[:100].lstrip().startswith(b"[")
        for part in msgspec.json.decode(content, type=list[msgspec.Raw]) if is_list else [content]:
            yield from _unbundled(decoded(part, name), name)
    except msgspec.DecodeError as error:
        raise Refusal(f"{name} is damaged or is not FHIR ({error}).") from None
    except RecursionError:
        raise Refusal(f"{name} {TOO_DEEP}.") from None
    except gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError:
        raise Refusal(f"{name} is damaged or cut short.") from None


def _as_utf8(file: Any, name: str) -> IO[bytes]:
    """Windows programs add a byte-order mark, and PowerShell writes UTF-16."""
    start = file.read(3)
    if start != codecs.BOM_UTF8:
        file.seek(0)
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return io.BytesIO(_whole(file, name).decode("utf-16").encode())
    return file


def _whole(file: IO[bytes], name: str) -> bytes:
    start = file.tell()
    size = file.seek(LARGEST_DOCUMENT + 1) if isinstance(file, gzip.GzipFile) else file.seek(0, io.SEEK_END)
    if size > LARGEST_DOCUMENT:
        raise Refusal(f"{name} is larger than {LARGEST_DOCUMENT // 10**9} GB, which is the limit. Give it as NDJSON.")
    file.seek(start)
    return file.read(size)


def _mended(content: bytes) -> bytes:
    """An app that cuts a note short may leave half an emoji, for which the parser would refuse everyone's file."""
    if b"\\" not in content or not any(escape[1] for escape in _ESCAPE.finditer(content)):
        return content
    return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], content)


def _has_lines(file: IO[bytes]) -> bool:
    """Whether it is NDJSON under another name: a whole object on the first line, and then another."""
    start = file.tell()
    first = file.readline(LONGEST_LINE)
    another = first.endswith(b"\n") and file.read(1) == b"{"
    file.seek(start)
    return another and first.startswith(b"{") and first.rstrip().endswith(b"}")


def _in_lines(name: str, file: IO[bytes]) -> Iterator[tuple[Found, str]]:
    for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), b""), 1):
        where = f"{name}, line {number}"
        if len(line) > LONGEST_LINE:
            raise Refusal(f"{where} is longer than {LONGEST_LINE // 10**6} MB, which is the limit.")
        if line.isspace():
            continue
        try:
            found = decoded(_mended(line), where)
        except msgspec.DecodeError:
            found = Faulty("", f"{where}: it is not whole JSON", line)
        yield from _unbundled(found, where)


def _unbundled(found: Found, where: str, address: str = "", depth: int = 0) -> Iterator[tuple[Found, str]]:
    if isinstance(found, Faulty) and found.kind == "Bundle":
        raise Refusal(f"A bundle cannot be read. {found.where}.")
    if not isinstance(found, Bundle):
        yield found, address
        return
    if depth == DEEPEST:
        raise Refusal(f"{where} {TOO_DEEP}.")
    yield found, address
    for entry in found.entry:
        if entry.resource_type:
            raise Refusal(f'{where}: each entry of a bundle must hold its resource under "resource".')
        if entry.request.method == "DELETE":
            yield Deleted(entry.request.url, entry.response.last_modified), ""
        elif len(entry.resource):
            yield from _unbundled(decoded(entry.resource, where), where, entry.full_url, depth + 1)
