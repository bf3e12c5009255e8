"""What files are called: DataX's part names, and what an ending says."""

import re
import uuid
from collections.abc import Sequence
from posixpath import basename

from engine.connectors.files.compression import ENDINGS

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".parquet": "parquet",
    ".orc": "orc",
}
COLUMNAR = ("parquet", "orc")
# Ends the name of a column whose bytes a text file holds as base64.
BYTES_MARK = ":base64"

_ID_WIDTHS = (8, 4, 4, 4, 12)
_PART = re.compile("__" + "_?".join(f"[0-9a-f]{{{width}}}" for width in _ID_WIDTHS))
# DataX's osswriter leaves out the underscores.
ANY_PARTS = ("__" + "_".join("?" * width for width in _ID_WIDTHS), "__" + "?" * 32)
_HADOOP_OUTPUT = re.compile(r"part-(?:[mr]-)?\d{5}\b|\d{6}_\d+\b")
_HIDDEN = re.compile(
    r"\.|~\$|_(?:SUCCESS|metadata|common_metadata|temporary)$|_(?:started|committed)_|.*_COPYING_$"
)


def split_endings(name: str) -> tuple[str, str, str]:
    """ "a.csv.gz" as "a", ".csv" and ".gz". Endings that mean nothing here stay in the stem."""
    formats, compressions = ("|".join(map(re.escape, known)) for known in (FORMATS, ENDINGS))
    found = re.fullmatch(f"(.*?)({formats}|)({compressions}|)", name, re.IGNORECASE | re.DOTALL)
    assert found
    return found[1], found[2], found[3]


def compression_of(name: str) -> str:
    return ENDINGS.get(split_endings(name)[2].lower(), "")


def is_part_of(name: str, stem: str) -> bool:
    """Whether a job wrote the file under that name, with whatever ending."""
    return name.startswith(stem) and bool(_PART.match(name, len(stem)))


def part_id(receipt: str = "") -> str:
    """Of a new file, or of the file that a load with that receipt publishes."""
    return "__" + str(uuid.UUID(receipt) if receipt else uuid.uuid4()).replace("-", "_")


def table_of(name: str) -> str:
    """The table that a file is part of: orders.csv for orders__<id>.csv."""
    last = [*_PART.finditer(name)][-1:]
    return name[: last[0].start()] + name[last[0].end() :] if last else name


def listed_as(name: str) -> str:
    """The table to offer for a file. The many files of a Hadoop job's output are one."""
    return "*" + "".join(split_endings(name)[1:]) if _HADOOP_OUTPUT.match(name) else table_of(name)


def is_part(path: str) -> bool:
    """Whether a job wrote this file, as opposed to a person."""
    return bool(_PART.search(basename(path)))


def is_pattern(path: str) -> bool:
    return "*" in path or "?" in path


def is_hidden(name: str) -> bool:
    return bool(_HIDDEN.match(name))


def column_names(header: Sequence[str | None]) -> list[str]:
    """Names that are neither empty nor repeated."""
    names: dict[str, None] = {}
    given = set(header)
    for place, text in enumerate(header, 1):
        name = base = text or f"column_{place}"
        count = 1
        while name in names or (name != text and name in given):
            count += 1
            name = f"{base}_{count}"
        names[name] = None
    return list(names)
