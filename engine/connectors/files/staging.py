"""Files that carry values to and from DataX, in forms that it cannot trim, split or mistake."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from posixpath import join
from typing import Any

from engine.connectors.base import Plugin
from engine.connectors.files.local import LocalStore, scratch_folder
from engine.connectors.files.writer import FileWriter
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import Staging
from engine.schema import TEXT, Column, Kind
from engine.transfer import Context, Reader

_NAME = "rows"


@contextmanager
def staged_target(columns: Sequence[Column]) -> Iterator[Staging]:
    """DataX's csv format trims and its text format escapes nothing.

    So it writes text, with delimiters and a NULL that are made up for the run.
    """
    field, line, null = (f"{mark}{secrets.token_hex(4)}" for mark in "\x1f\x1e\x1d")
    shared = {"fieldDelimiter": field, "lineDelimiter": line, "nullFormat": null}
    with scratch_folder() as folder:
        writer = {
            **shared,
            "path": folder,
            "fileName": _NAME,
            "writeMode": "append",
            "fileFormat": "text",
            "byteEncoding": "base64",
            "header": [column.name for column in columns],
        }
        reader = {
            **shared,
            "path": [join(folder, f"{_NAME}__*")],
            "skipHeader": True,
            "csvReaderConfig": {"useTextQualifier": False, "skipEmptyRecords": False},
            "column": [_staged_column(index, column) for index, column in enumerate(columns)],
        }
        yield Staging(
            {"name": "txtfilewriter", "parameter": writer},
            {"name": "txtfilereader", "parameter": reader},
        )


def _staged_column(index: int, column: Column) -> dict[str, Any]:
    entry = {"index": index, "name": column.name}
    if column.type.kind == Kind.BINARY:
        return entry | {"type": "bytes", "byteEncoding": "base64"}
    return entry | {"type": "string", "staged": column.to_json()}


@contextmanager
def staged_source(reader: Reader, context: Context) -> Iterator[Plugin]:
    """A copy of the source with its columns in order, every value quoted, and its NULLs marked."""
    null = f"null-{secrets.token_hex(4)}"
    with scratch_folder() as folder:
        copy = {
            "path": folder,
            "fileName": _NAME,
            "writeMode": "append",
            "fileFormat": "csv",
            "nullFormat": null,
            "csvWriterConfig": {"forceQualifier": True},
        }
        columns, tasks = reader.open()
        for column in columns:
            if column.type.kind == Kind.BINARY:
                raise SyncError(
                    _(
                        "DataX reads only text from files, and {name} holds bytes; use the "
                        "built-in engine.",
                        name=column.name,
                    )
                )
        # As text, values keep the form in which they travel: a flag stays 1, and is not true.
        texts = tuple(Column(column.name, TEXT) for column in columns)
        with closing(FileWriter(Options(copy, "staging"), context, LocalStore())) as writer:
            writer.open(texts, len(tasks))
            for task in tasks:
                for batch in task():
                    if batch.columns != tuple(columns):
                        raise SyncError(
                            _(
                                "{source} is in ISO form, unlike the other files of its table, and "
                                "DataX cannot tell them apart; use the built-in engine.",
                                source=batch.source,
                            )
                        )
                    writer.prepare(replace(batch, columns=texts), 0)()
            writer.finish()
            writer.commit()
        parameter = {
            "path": [join(folder, f"{_NAME}__*")],
            "column": [{"index": index, "type": "string"} for index in range(len(columns))],
            "fieldDelimiter": ",",
            "encoding": "UTF-8",
            "nullFormat": null,
        }
        yield {"name": "txtfilereader", "parameter": parameter}
