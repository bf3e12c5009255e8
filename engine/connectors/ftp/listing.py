"""The lines of LIST, as Unix servers and as Windows servers write them."""

import re
from typing import NamedTuple

from engine.messages import gettext as _

_LINE = re.compile(
    r"(?:(?P<type>[-dl])\S{9,}\s.*?\s\w{3}\s+\d\d?\s+(?:\d{4}|\d\d?:\d\d) "
    r"|\d\d-\d\d-\d+\s+\d\d:\d\d(?:[AP]M)?\s+(?:(?P<folder><DIR>)\s+|\d+ ))(?P<name>.+)"
)


class Listed(NamedTuple):
    name: str
    # "file", "dir" or "link".
    type: str
    link_target: str = ""


def parse_line(line: str) -> Listed:
    if not (found := _LINE.fullmatch(line)):
        raise OSError(_("the server lists its files in an unknown way: {line}", line=repr(line)))
    if found["type"] == "l":
        name, _arrow, target = found["name"].partition(" -> ")
        return Listed(name, "link", target)
    return Listed(found["name"], "dir" if found["folder"] or found["type"] == "d" else "file")


def links_in(lines: list[str]) -> dict[str, str]:
    """Where each link leads. Other lines may be in any form, since they are not needed."""
    listed = (parse_line(line) for line in lines if line.startswith("l") and _LINE.fullmatch(line))
    return {each.name: each.link_target for each in listed if each.link_target}
