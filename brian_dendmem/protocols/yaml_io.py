"""A strict reading of YAML that remembers the line of every key.

Every scalar is read as text, and typed later by what its key expects. So ``045`` is forty-five,
``1e-3`` is a number, and an epoch can be named ``off``. Only long lists of numbers, which
`to_text` packs, come back as numbers.
"""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import yaml

from brian_dendmem import limits
from brian_dendmem.errors import InputError, Key
from brian_dendmem.result_files import as_path

_PACKED = re.compile(rb"(?:\A|[ '])[A-Za-z0-9+/=]{4096,}")  # base64: a matrix, or a long list
_PACKED_TYPES = {"!floats": "<f8", "!integers": "<i8"}
_LONG_LIST = 20_000
_VALUE_CHARACTERS = 100


@dataclass
class Places:
    """Where each key of a document was written."""

    source: str = ""
    lines: dict[Key, str] = field(default_factory=dict)

    def locate(self, error: InputError) -> InputError:
        """`error`, with the file and line of its key or of the nearest key above it."""
        if error.place:
            return error
        keys = (error.key[:length] for length in range(len(error.key), 0, -1))
        place = next((self.lines[key] for key in keys if key in self.lines), self.source)
        return InputError(error.problem, error.key, place)


def read_file(path: Path) -> tuple[dict[str, Any], Places]:
    """The mapping in a YAML file. A ``file`` key in it is relative to the file's folder."""
    try:
        with path.open("rb") as stream:
            content = b"".join(_pieces(stream, str(path)))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", place=str(path)) from None
    return read_mapping(content, str(path), path.parent)


def _pieces(stream: BinaryIO, source: str) -> Iterator[bytes]:
    """A file's content. Packed numbers, which are quick to parse, have a limit of their own."""
    packed = rest = 0
    while piece := stream.read(2**22):
        found = sum(run.end() - run.start() for run in _PACKED.finditer(piece))
        packed, rest = packed + found, rest + len(piece) - found
        if rest > limits.FILE_BYTES or packed > limits.PACKED_BYTES:
            most = limits.FILE_BYTES if rest > limits.FILE_BYTES else limits.PACKED_BYTES
            problem = f"is over {most // 2**20:,} MB. Put weights in a file of their own."
            raise InputError(problem, place=source)
        yield piece


def read_mapping(text: str | bytes, source: str, folder: Path) -> tuple[dict[str, Any], Places]:
    """The mapping in a YAML text."""
    document, places = read_value(text, source, folder)
    if not isinstance(document, dict):
        raise InputError("expected keys and values, one 'key: value' to a line", place=source)
    return document, places


def read_value(text: str | bytes, source: str, folder: Path) -> tuple[Any, Places]:
    """Whatever a YAML text holds."""
    reader = _Reader(source, folder)
    try:
        return reader.document(yaml.parse(text, yaml.CBaseLoader)), reader.places
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        begun = error.context_mark
        since = f" {error.context} from line {begun.line + 1}" if begun else ""
        raise InputError(
            f"not valid YAML: {error.problem}{since}. Indent with spaces, not tabs; close every "
            "bracket and quote; put a plain space after each colon; quote text that holds a colon.",
            place=f"{source}:{mark.line + 1}" if mark else source,
        ) from None
    except (yaml.YAMLError, UnicodeError) as error:
        reason = getattr(error, "reason", error)
        raise InputError(f"is not text ({reason}). Save it as UTF-8.", place=source) from None


class _Reader:
    def __init__(self, source: str, folder: Path) -> None:
        self.places, self.folder = Places(source), folder
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # value, its size and its depth
        self.values = self.deepest = self.numbers = 0
        self.bulk = 0  # the further values that long texts and packed lists count as in an alias

    def document(self, events: Iterator[Any]) -> Any:
        self.events, found = events, []
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                if (value := self.value(event, ())) not in ("", None):
                    found.append(value)
                if len(found) > 1:
                    raise self.error(event, (), "holds a second document. Remove the '---'.")
        return found[0] if found else None

    def place(self, event: Any) -> str:
        return f"{self.places.source}:{event.start_mark.line + 1}"

    def error(self, event: Any, key: Key, problem: str) -> InputError:
        return InputError(problem, key[:6], self.place(event))

    def value(self, event: Any, key: Key) -> Any:
        before, bulk, deepest, size, depth = self.values, self.bulk, self.deepest, 1, 0
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.error(event, key, f"*{event.anchor} needs a finished &{event.anchor}")
            value, size, depth = self.anchors[event.anchor]
        self.values, self.deepest = self.values + size, len(key) + depth
        if self.values > limits.YAML_VALUES:
            problem = f"makes over {limits.YAML_VALUES:,} values. Use a range or a repeat."
            raise self.error(event, key, problem)
        if self.deepest > limits.YAML_DEPTH:
            raise self.error(event, key, f"is nested over {limits.YAML_DEPTH} deep. Flatten it.")
        if not isinstance(event, yaml.AliasEvent):
            value = self.written(event, key)
            if isinstance(event, yaml.ScalarEvent):
                self.bulk += len(value) if event.tag else len(event.value) // _VALUE_CHARACTERS
            if event.anchor:
                size = self.values - before + self.bulk - bulk
                self.anchors[event.anchor] = value, size, self.deepest - len(key)
        self.deepest = max(self.deepest, deepest)
        return value

    def written(self, event: Any, key: Key) -> Any:
        if event.tag in _PACKED_TYPES and isinstance(event, yaml.ScalarEvent):
            return self.unpacked(event, key)
        if event.tag:
            raise self.error(event, key, f"the tag {event.tag} is not read. Remove it.")
        if isinstance(event, yaml.MappingStartEvent):
            return self.mapping(key)
        if isinstance(event, yaml.SequenceStartEvent):
            items: list[Any] = []
            while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
                self.places.lines[(*key, len(items))] = self.place(event)
                items.append(self.value(event, (*key, len(items))))
            return items
        if not event.style and event.value in ("null", "Null", "NULL", "~"):
            return None
        if not event.style and not event.value and key:
            spacing = " Put a space after the colon." if ":" in str(key[-1]) else ""
            comma = " Write decimals with a point." if str(key[-1])[:1].isdigit() else ""
            mend = spacing or comma or " Give it one, or remove it."
            raise self.error(event, key, f"has no value.{mend}")
        if "extra" in key[-2:]:  # each equation's error can then give its own line
            first = event.start_mark.line + (event.style == "|")
            for line in range(1, event.value.count("\n") + 2 if event.style == "|" else 1)[:1000]:
                self.places.lines[(*key, f"line {line}")] = f"{self.places.source}:{first + line}"
        if key[-1:] == ("file",):
            return str((self.folder / as_path(event.value)).absolute())
        return event.value

    def unpacked(self, event: Any, key: Key) -> list[Any]:
        self.numbers += len(event.value) * 3 // 32
        if self.numbers > limits.PACKED_NUMBERS:
            problem = f"makes over {limits.PACKED_NUMBERS:,} numbers. Use a range or a file."
            raise self.error(event, key, problem)
        try:
            packed = base64.b64decode(event.value, validate=True)
            return np.frombuffer(packed, _PACKED_TYPES[event.tag]).tolist()
        except ValueError:
            raise self.error(event, key, "is damaged. Write its numbers as a list.") from None

    def mapping(self, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.error(event, key, "a key must be a plain name")
            name = event.value.strip()
            if name in own:
                first = self.places.lines[(*key, name)].rpartition(":")[2]
                problem = f"is given twice, first on line {first}. Keep one."
                raise self.error(event, (*key, name), problem)
            self.places.lines[(*key, name)] = self.place(event)
            own[name] = self.value(next(self.events), (*key, name))
        merged = own.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self.error(event, (*key, "<<"), "can merge only keys and values")
            own = {**base, **own}
        return own


class _Dumper(yaml.CSafeDumper):
    def represent_items(self, items: list[Any]) -> yaml.Node:
        """A long list of numbers is packed, as it could be too long to read one by one."""
        kinds = set(map(type, items)) if len(items) > _LONG_LIST else set()
        if not kinds or not kinds <= {int, float} or max(map(abs, items)) >= 2**63:
            return self.represent_list(items)
        tag = "!floats" if float in kinds else "!integers"
        packed = base64.b64encode(np.array(items, _PACKED_TYPES[tag]).tobytes())
        return self.represent_scalar(tag, packed.decode())


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    """Equations keep their lines."""
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(list, _Dumper.represent_items)


def to_text(document: dict[str, Any]) -> str:
    """`document` as YAML, in its own order."""
    return yaml.dump(
        document,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None,
        width=100,
    )
