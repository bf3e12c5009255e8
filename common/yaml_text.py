"""YAML as people write it. Every scalar stays text, so `0123`, `no` and `12:30` arrive as typed."""

import re
import sys
from dataclasses import dataclass, field
from typing import Any

import yaml
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from engine.errors import SyncError

Path = tuple[str | int, ...]

_MOST_VALUES = 2_000_000
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_UNKNOWN_ALIAS = gettext_noop("a value that starts with * needs quotes, unless it is a known alias")


@dataclass
class Document:
    data: Any = None
    # By the id of each list and mapping, the lines of its items. Paths would take far more memory.
    lines: dict[int, dict[str | int, int]] = field(default_factory=dict)

    def line_of(self, path: Path) -> int:
        """The line of that value, or else of the nearest thing that holds it."""
        line, value = 1, self.data
        for step in path:
            if step not in (lines := self.lines.get(id(value), {})):
                break
            line, value = lines[step], value[step]
        return line


def load(text: str) -> Document:
    try:
        return _Reader(text).document()
    except yaml.MarkedYAMLError as error:
        # The parser's full message quotes the line, which may hold a password.
        mark = error.problem_mark or error.context_mark
        problem = re.sub(r" '[^']{2,}'$", "", error.problem or error.context or "")
        if "alias" in f"{error.context} {problem}":
            problem = _(_UNKNOWN_ALIAS)
        line = mark.line + 1 if mark else 1
        # The parser notices these only on the next line, and they are hard to see.
        for number, near in list(enumerate(text.split("\n"), 1))[max(line - 2, 0) : line]:
            if re.match(r"[ -]*[\w-]*(?::?[\xa0\u3000]|：)", near):
                line, problem = number, _("it has a no-break or full-width space or colon")
        raise _fault(line, problem) from None
    except yaml.reader.ReaderError as error:
        raise _fault(text.encode().count(b"\n", 0, error.position) + 1, error.reason) from None
    except RecursionError:
        raise SyncError(_("The YAML is nested too deeply, or an alias holds itself.")) from None


def dump(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 20)


class _Reader:
    """Builds values from the parser's events. Its tree of nodes would be fifty times the text."""

    def __init__(self, text: str) -> None:
        self._events = yaml.parse(text, yaml.CSafeLoader)
        self._document = Document()
        # Each with the number of values in it, which count again wherever it is used.
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._count = 0

    def document(self) -> Document:
        starts = (each for each in self._events if isinstance(each, yaml.DocumentStartEvent))
        if next(starts, None):
            self._document.data = self._value(next(self._events))
        if second := next(starts, None):
            raise _fault(_line(second), _("a second document starts here"))
        return self._document

    def _value(self, event: Any) -> Any:
        before = self._count
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _fault(_line(event), _(_UNKNOWN_ALIAS))
            value, size = self._anchors[event.anchor or ""]
            if not size:
                raise RecursionError
            self._add(size)
            return value
        self._add(1)
        if event.tag and not event.tag.startswith("tag:yaml.org,2002:"):
            raise _fault(_line(event), _("a value that starts with ! needs quotes"))
        if event.anchor:
            self._anchors[event.anchor] = None, 0
        if isinstance(event, yaml.ScalarEvent):
            value = None if event.implicit[0] and event.value in _NULLS else event.value
        else:
            value = self._list() if isinstance(event, yaml.SequenceStartEvent) else self._mapping()
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before
        return value

    def _list(self) -> list[Any]:
        items, lines = list[Any](), dict[str | int, int]()
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            lines[len(items)] = _line(event)
            items.append(self._value(event))
        self._document.lines[id(items)] = lines
        return items

    def _mapping(self) -> dict[str, Any]:
        own, merged, lines = dict[str, Any](), dict[str, Any](), dict[str | int, int]()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise _fault(_line(event), _("a value that starts with a brace needs quotes"))
            if (key := sys.intern(event.value)) in own:
                raise _fault(_line(event), _("%(key)s comes twice") % {"key": key})
            value = self._value(next(self._events))
            if not (key == "<<" and event.implicit[0]):
                own[key], lines[key] = value, _line(event)
                continue
            for each in value if isinstance(value, list) else [value]:
                if not isinstance(each, dict):
                    raise _fault(_line(event), _("<< takes a mapping"))
                merged = each | merged
        own = merged | own if merged else own
        self._document.lines[id(own)] = lines
        return own

    def _add(self, count: int) -> None:
        self._count += count
        if self._count > _MOST_VALUES:
            message = _("The YAML holds more than %(count)d values.")
            raise SyncError(message % {"count": _MOST_VALUES})


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _fault(line: int, problem: str) -> SyncError:
    message = _("Line %(line)d is not valid YAML: %(problem)s.")
    return SyncError(message % {"line": line, "problem": problem})


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, _data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = '"' if re.search("[\x85\u2028\u2029]", text) else "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)
