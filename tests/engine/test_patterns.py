"""Before Python 3.11.5, and so on Debian 12, `(?:…)*+` keeps what its last, failed try had read.

`(?>…)*+` means the same and is right everywhere. A newer Python cannot tell the two apart, so the
source is searched.
"""

import re

from tests.support.site import ROOT


def unsafe_groups(line):
    """Where each group opens that is repeated possessively and is not atomic."""
    opened = []
    for token in re.finditer(r"\\.|\[\^?(?:\\.|[^\]\\(])+\]|(\()|(\))([*+?]\+)?", line):
        if token[1]:
            opened.append(token.start())
        elif token[2]:
            start = opened.pop() if opened else 0
            if token[3] and not line.startswith("(?>", start):
                yield start


def test_the_search_tells_the_two_apart():
    assert list(unsafe_groups(r"x(?:a|(?>\)[)])*+)++(?>b)?+(c)*")) == [1]


def test_each_possessive_group_is_atomic():
    packages = [path.parent for path in ROOT.glob("*/__init__.py") if path.parent.name != "tests"]
    assert [
        f"{path}: {line}"
        for package in packages
        for path in package.rglob("*.py")
        for line in path.read_text().splitlines()
        if "+" in line and list(unsafe_groups(line))
    ] == []
