"""YAML as people write it. Every scalar stays text, so `0123`, `no` and `12:30` arrive as typed."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml
from django.utils.translation import gettext as _

from engine.errors import SyncError

Path = tuple[str | int, ...]

_MOST_VALUES = 2_000_000


@dataclass
class Document:
    data: Any = None
    lines: dict[Path, int] = field(default_factory=dict)

    def line_of(self, path: Path) -> int:
        """The line of that value, or else of the nearest thing that holds it."""
        return next(
            self.lines[path[:n]] for n in range(len(path), -1, -1) if path[:n] in self.lines
        )


def load(text: str) -> Document:
    document = Document(lines={(): 1})
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        document.data = root and _plain(root, (), document.lines)
    except yaml.MarkedYAMLError as error:
        # The parser's full message quotes the line, which may hold a password.
        mark = error.problem_mark or error.context_mark
        problem = re.sub(r" '[^']{2,}'$", "", error.problem or error.context or "")
        if "alias" in f"{error.context} {problem}":
            problem = _("a value that starts with * needs quotes, unless it is a known alias")
        line = mark.line + 1 if mark else 1
        # The parser notices these only on the next line, and they are hard to see.
        for number, near in list(enumerate(text.split("\n"), 1))[max(line - 2, 0) : line]:
            if re.match(r"[ -]*[\w-]*(?::?[\xa0\u3000]|：)", near):
                line, problem = number, _("it has a no-break or full-width space or colon")
        raise _fault(line, problem) from None
    except yaml.reader.ReaderError as error:
        raise _fault(text.count("\n", 0, error.position) + 1, error.reason) from None
    except RecursionError:
        raise SyncError(_("The YAML is nested too deeply, or an alias holds itself.")) from None
    return document


def dump(data: object) -> str:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 20)


def _plain(node: yaml.Node, path: Path, lines: dict[Path, int]) -> Any:
    lines.setdefault(path, node.start_mark.line + 1)
    if len(lines) > _MOST_VALUES:
        raise SyncError(_("The YAML holds more than %(count)d values.") % {"count": _MOST_VALUES})
    if not node.tag.startswith("tag:yaml.org,2002:"):
        raise _fault(lines[path], _("a value that starts with ! needs quotes"))
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*path, index), lines) for index, item in enumerate(node.value)]
    own: dict[str, Any] = {}
    merged: dict[str, Any] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise _fault(line, _("a value that starts with a brace needs quotes"))
        if key.value in own:
            raise _fault(line, _("%(key)s comes twice") % {"key": key.value})
        lines[*path, key.value] = line
        if key.tag.endswith(":merge"):
            found = _plain(value, (*path, key.value), lines)
            for each in found if isinstance(found, list) else [found]:
                if not isinstance(each, dict):
                    raise _fault(line, _("<< takes a mapping"))
                merged = each | merged
        else:
            own[key.value] = _plain(value, (*path, key.value), lines)
    return merged | own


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
