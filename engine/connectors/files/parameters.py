"""From a datasource's settings and a plan to the options of the file reader and writer."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join, normpath
from typing import Any

from engine.connectors.files import names
from engine.connectors.files.compression import WRITTEN
from engine.connectors.files.store import Store
from engine.connectors.files.wildcards import TABLES
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Mode, Origin, ReadPlan, Selected, WritePlan
from engine.schema import TableName

HIVE_DELIMITER, HIVE_NULL = "\x01", "\\N"
_SPREADSHEETS = (".xlsx", ".xls", ".ods", ".numbers")

Parameter = dict[str, Any]


@dataclass(frozen=True)
class Parameters:
    """They are spelt as txtfilereader and txtfilewriter take them."""

    store: Store
    settings: Mapping[str, str]

    def path(self, table: TableName) -> str:
        relative = join(table.schema, table.name)
        if relative.startswith("/") or ".." in relative.split("/"):
            raise SyncError(_("{path} leads outside the datasource's folder.", path=relative))
        self.store.locate(path := normpath(join(self.store.root, relative)))
        return path

    def names_its_columns(self, table: TableName) -> bool:
        kind = self._format(table.name)
        return kind != "hive" and (kind != "csv" or self.settings["header"] == "yes")

    def for_reading(self, plan: ReadPlan) -> Parameter:
        if not plan.table or not plan.table.name or plan.query or plan.where:
            raise SyncError(_("A folder takes no query or filter; pick a file or a pattern."))
        path = self.path(plan.table)
        stem, *endings = names.split_endings(basename(path))
        # DataX puts a part's id before both endings, between them or after them, by its plugin.
        parts = [
            join(dirname(path), "".join([stem, *endings[:place], part, *endings[place:]]))
            for place in range(3)
            for part in names.ANY_PARTS
        ]
        # DataX fails on a path that names nothing.
        alike = list(TABLES.matching(self.store, join(dirname(path), f"{stem}*")))
        paths = [path] if self.store.is_folder(path) or _names_any(path, alike) else []
        written = list(filter(names.is_part, alike))
        paths += [pattern for pattern in dict.fromkeys(parts) if _names_any(pattern, written)]
        columns: list[Any] = [*map(_entry, plan.columns)]
        shared = self.reading_format(plan.table.name)
        return {"path": paths or [path], **shared, "column": columns or ["*"]}

    def reading_format(self, name: str) -> Parameter:
        settings, kind = self.settings, self._format(name)
        options = self._shared(name) | {"columnsByName": True}
        if kind == "csv":
            options["skipHeader"] = settings["header"] == "yes"
            options["detectDelimiter"] = not settings["delimiter"]
            options["skipEmptyRows"] = settings["empty_rows"] == "skip"
        elif kind == "hive":
            options["csvReaderConfig"] = {"useTextQualifier": False}
        optional = {
            "skipLines": settings["skip_lines"],
            "dateFormat": settings["date_format"],
            "decimalMark": {"point": ".", "comma": ","}.get(settings["numbers"]),
        }
        return options | {key: value for key, value in optional.items() if value}

    def for_writing(self, plan: WritePlan) -> Parameter:
        if plan.mode is Mode.UPSERT:
            raise SyncError(
                _("Files have no keys, so a folder takes append or replace, not upsert.")
            )
        if plan.mode is Mode.MIRROR:
            raise SyncError(_("Files cannot be mirrored; a replace keeps them equal."))
        path = self.path(plan.table)
        name = basename(plan.table.name)
        if not name or names.is_pattern(str(plan.table)) or names.is_hidden(name):
            raise SyncError(
                _("A table to write needs a name without * or ? that starts with no dot.")
            )
        options = self._shared(name)
        compression = names.compression_of(name)
        if compression and (compression not in WRITTEN or options["fileFormat"] in names.COLUMNAR):
            raise SyncError(
                _("{name} cannot be written; only text can be packed, as .gz or .bz2.", name=name)
            )
        options |= {
            "path": dirname(path),
            "fileName": name,
            "asTable": True,
            "writeMode": "truncate" if plan.mode == Mode.REPLACE else "append",
        }
        if self._format(name) == "hive":
            options["csvWriterConfig"] = {"useTextQualifier": False}
        if not self.names_its_columns(plan.table):
            _require_file_order(plan.columns)
        else:
            options["header"] = list(plan.columns)
            if options["fileFormat"] not in names.COLUMNAR:
                options["byteEncoding"] = "base64"
        optional = {"allowEmpty": plan.allow_empty, "receipt": plan.receipt}
        return options | {key: value for key, value in optional.items() if value}

    def _format(self, name: str) -> str:
        ending, default = names.split_endings(name)[1].lower(), self.settings["format"]
        return (
            default if (ending, default) == (".txt", "hive") else names.FORMATS.get(ending, default)
        )

    def _shared(self, name: str) -> Parameter:
        """What the reader and the writer of a table agree on."""
        if name.lower().endswith(_SPREADSHEETS):
            raise SyncError(_("{name} is a spreadsheet's own format; use CSV instead.", name=name))
        settings, kind = self.settings, self._format(name)
        delimiter = _typed_delimiter(settings["delimiter"])
        options = {"root": self.store.root, "fileFormat": kind, "encoding": settings["encoding"]}
        if compression := names.compression_of(name):
            options["compress"] = compression
        if kind == "csv":
            is_tsv = names.split_endings(name)[1].lower() == ".tsv"
            options["fieldDelimiter"] = delimiter or ("\t" if is_tsv else ",")
            options["nullFormat"] = settings["null"]
        elif kind == "hive":
            options["fileFormat"] = "text"
            options["fieldDelimiter"] = delimiter or HIVE_DELIMITER
            options["nullFormat"] = settings["null"] or HIVE_NULL
        return options


def shared_options(
    options: Options,
    own: Collection[str],
    shared: Collection[str],
    datax_only: Collection[str] = (),
    **changes: object,
) -> Options:
    """A plugin's options for the `shared` reader or writer: less its `own`, and with `changes`."""
    options.expect((*own, *shared), datax_only=datax_only)
    kept = {key: value for key, value in options.values.items() if key in shared and key not in own}
    return Options(kept | changes, options.path)


def _typed_delimiter(text: str) -> str:
    r"""People type the characters that a keyboard lacks as \t, \001, \x01 or \u0001."""

    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 8) if escape[1] else int(escape[2] or escape[3], 16))

    codes = r"\\(?:([0-7]{3})|x([0-7][0-9a-fA-F])|u([0-9a-cA-C][0-9a-fA-F]{3}))"
    return re.sub(codes, character, text.replace("\\t", "\t"))


def _names_any(pattern: str, paths: Sequence[str]) -> bool:
    return any(fnmatchcase(path, pattern.replace("[", "[[]")) for path in paths)


def _entry(selected: Selected) -> Parameter:
    if selected.origin == Origin.EXPRESSION:
        raise SyncError(_("A folder cannot compute the expression {value}.", value=selected.value))
    entry = {"value" if selected.origin == Origin.CONSTANT else "name": selected.value}
    return entry | ({"asWritten": True} if selected.as_written else {})


def _require_file_order(columns: Sequence[str]) -> None:
    in_order = names.column_names([None] * len(columns))
    if set(columns) & set(in_order) and list(columns) != in_order:
        raise SyncError(
            _(
                "Files without a header know their columns by place, so map column_1, column_2 and "
                "so on in that order."
            )
        )
