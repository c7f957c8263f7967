"""include/leadsamp.h, through ctypes."""

import ctypes
import itertools
import json
import math
import numbers
import os
from ctypes import (CFUNCTYPE, POINTER, byref, c_char_p, c_double, c_int, c_int32, c_size_t,
                    c_uint64, c_void_p)
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Optional

IDS = ["pid", "tid", "cpu"]
FILTERS = ["time", *IDS, "comm", "region", "symbols", "dsos", "focus", "ignore", "hide"]
TEXTS = POINTER(c_char_p)
COUNTS = ["samples", "total", "sampled", "gap", "tail"]
# A capsule keeps the address of its name, and may outlive this module.
CAPSULE_NAME = b"arrow_array_stream"
ctypes.pythonapi.Py_IncRef(ctypes.py_object(CAPSULE_NAME))


class Error(Exception):
    """What the library refused, in its own words."""


class Event(NamedTuple):
    """The counts are None if it is `unavailable`, and `coverage` is None if that is unknown."""

    name: str
    unit: str
    scale: float
    unavailable: Optional[str]
    samples: Optional[int]
    total: Optional[int]
    sampled: Optional[int]
    gap: Optional[int]
    tail: Optional[int]
    coverage: Optional[float]


class Finding(NamedTuple):
    code: str
    message: str


class RawEvent(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("unit", c_char_p), ("scale", c_double), ("leader", c_size_t),
                ("unavailable", c_char_p), *((name, c_uint64) for name in COUNTS),
                ("coverage", c_double)]


class Options(ctypes.Structure):
    _fields_ = [("size", c_size_t), ("time", c_char_p), *((name, TEXTS) for name in FILTERS[1:]),
                ("columns", TEXTS), ("members", c_int), ("schema_only", c_int), ("sort", TEXTS),
                ("metrics", TEXTS), ("event", c_char_p), ("time_quantum_ns", c_uint64),
                ("children", c_int), ("tree", c_int), ("inlined", c_int), ("own_code", c_int),
                ("where", TEXTS), ("limit", c_uint64), ("critical_path", c_int),
                ("slower_than", c_char_p), ("during", TEXTS), ("reserved", c_uint64)]


class RawSchema(ctypes.Structure):
    _fields_ = [("format_and_name", c_char_p * 2), ("metadata", c_void_p),
                ("flags_and_n_children", c_uint64 * 2), ("children_and_dictionary", c_void_p * 2),
                ("release", CFUNCTYPE(None, c_void_p)), ("private_data", c_void_p)]


class RawStream(ctypes.Structure):
    _fields_ = [("get_schema", CFUNCTYPE(c_int, c_void_p, c_void_p)), ("get_next", c_void_p),
                ("get_last_error", CFUNCTYPE(c_char_p, c_void_p)), ("release", c_void_p),
                ("private_data", c_void_p)]


bundled = Path(__file__).with_name("libleadsamp.so.1")
library = ctypes.CDLL(str(bundled) if bundled.exists() else bundled.name)
library.leadsamp_open.restype = library.calloc.restype = c_void_p
library.leadsamp_get_event.restype = POINTER(RawEvent)
library.leadsamp_get_finding.restype = POINTER(c_char_p)
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi))


def text(raw: Optional[bytes]) -> str:
    return (raw or b"").decode(errors="backslashreplace")


def failure(message: c_char_p) -> Error:
    error = Error(text(message.value))
    library.free(message)
    return error


def items(getter: Any, recording: c_void_p) -> Iterator[Any]:
    return itertools.takewhile(bool, (getter(recording, c_size_t(i)) for i in itertools.count()))


def event_of(raw: RawEvent) -> Event:
    counts = {name: None if raw.unavailable else getattr(raw, name) for name in COUNTS}
    return Event(text(raw.name), text(raw.unit), raw.scale, text(raw.unavailable) or None,
                 coverage=None if math.isnan(raw.coverage) else raw.coverage, **counts)


def account(path: str) -> tuple[list[Event], list[Finding]]:
    message = c_char_p()
    recording = c_void_p(library.leadsamp_open(c_text("path", path), 0, byref(message)))
    if not recording:
        raise failure(message)
    try:
        return ([event_of(raw.contents) for raw in items(library.leadsamp_get_event, recording)],
                [Finding(text(raw[0]), text(raw[1]))
                 for raw in items(library.leadsamp_get_finding, recording)])
    finally:
        library.leadsamp_close(recording)


def expect(name: str, value: Any, kind: type, wanted: str) -> None:
    if not isinstance(value, kind) or isinstance(value, bool) != (kind is bool):
        raise TypeError(f"{name} must be {wanted}, not {value!r}")


def c_text(name: str, value: Any) -> bytes:
    if name in IDS and isinstance(value, numbers.Integral) and not isinstance(value, bool):
        value = str(value)
    expect(name, value, str, "an int or a str" if name in IDS else "a str")
    if not value or "\0" in value:
        raise ValueError(f"{name} cannot be {value!r}")
    return os.fsencode(value)


def c_value(name: str, kind: Any, value: Any) -> Any:
    """ctypes would take a number for an address, and wrap one that does not fit."""
    if kind is c_char_p:
        return c_text(name, value)
    if kind is c_int:
        expect(name, value, bool, "True or False")
        return value
    if kind is c_uint64:
        expect(name, value, numbers.Integral, "an int")
        if not 0 < value < 2**63:
            raise ValueError(f"{name} must be above 0 and below 2**63, not {value}")
        return int(value)
    is_list = isinstance(value, Iterable) and not isinstance(value, (str, bytes, bytearray))
    words = [c_text(name, one) for one in (value if is_list else [value])]
    if not words:
        raise ValueError(f"{name} is empty; None means all")
    return (c_char_p * (len(words) + 1))(*words)


def options_of(given: dict[str, Any]) -> Options:
    kinds = {field[0]: field[1] for field in Options._fields_}
    return Options(ctypes.sizeof(Options), **{name: c_value(name, kinds[name], value)
                                              for name, value in given.items()
                                              if value is not None})


def open_stream(function: str, path: str, options: Options) -> tuple[object, dict[str, Any]]:
    """A capsule that owns the stream until a consumer moves it out, and the schema's metadata."""
    address = library.calloc(1, ctypes.sizeof(RawStream))
    capsule = new_capsule(address, CAPSULE_NAME, library.leadsamp_destroy_capsule)
    stream, schema, message = RawStream.from_address(address), RawSchema(), c_char_p()
    if getattr(library, function)(c_text("path", path), byref(options), byref(stream),
                                  byref(message)):
        raise failure(message)
    if stream.get_schema(address, byref(schema)):
        raise Error(text(stream.get_last_error(address)))
    # The number of pairs, then the one key and its value, each after its length.
    length = c_int32.from_address(schema.metadata + 8 + len("leadsamp"))
    metadata = ctypes.string_at(ctypes.addressof(length) + 4, length.value)
    schema.release(byref(schema))
    return capsule, json.loads(metadata)
