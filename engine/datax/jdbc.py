"""The `parameter` block of DataX's database plugins: reading it, and writing it."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

lazy import msgspec

from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.plans import DEFAULT_SHRINK, MirrorPlan, Mode, WritePlan
from engine.statements import split_list

type Parameter = dict[str, Any]

ACCOUNT_KEYS = ("username", "password")
_SHARED_KEYS = (*ACCOUNT_KEYS, "connection", "column", "session", "driver")
# The last three tune DataX's own way of reading, and change no row.
READER_KEYS = (*_SHARED_KEYS, "where", "splitPk", "splitFactor", "fetchSize", "samplePercentage")
# By each key, which DataX ignores: the field of a `WritePlan`.
SWITCHES = {
    "allowEmpty": "allow_empty",
    "allowRounding": "allow_rounding",
    "zeroDatesAsNull": "zero_dates_as_null",
    "directWrite": "direct_writes",
}
WRITER_KEYS = (
    *(*_SHARED_KEYS, "writeMode", "preSql", "postSql", "batchSize", "batchByteSize"),
    *("distinctKeys", "maxShrink", "mirror", *SWITCHES),
)
CONNECTION_KEYS = ("jdbcUrl", "table", "querySql")

# Syncdeck's replace, named as the file writers name it. DataX refuses it, and so cannot append.
_REPLACE = "truncate"
_WRITE_MODE = re.compile(
    rf"(insert(?:\s+ignore)?|replace|update|mirror|{_REPLACE})(?:\s+into)?\s*(?:\((.*)\))?",
    re.I | re.S,
)
_TABLE_RANGE = re.compile(r"((?:\w+\.)?\w*)\[(\d+)-(\d+)\](.*)")
_MOST_TABLES = 10_000


class Connection(Options):
    """One entry of `connection`."""

    @property
    def urls(self) -> list[str]:
        return self.texts("jdbcUrl")

    @property
    def tables(self) -> list[str]:
        return _expand_tables(self.texts("table"))

    @property
    def queries(self) -> list[str]:
        return [query for query in self.texts("querySql") if query.strip()]


class WriteMode(NamedTuple):
    mode: Mode
    # What writes each row: insert, insert ignore, replace or update.
    verb: str
    key: list[str]


def connections(options: Options) -> list[Connection]:
    return [Connection(entry.values, entry.path) for entry in options.blocks("connection")]


def account(options: Options) -> dict[str, str]:
    return {key: options.text(key) for key in ACCOUNT_KEYS if key in options}


def columns(options: Options) -> list[str]:
    return [item for entry in options.texts("column") for item in split_list(entry)]


def condition(options: Options) -> str:
    return options.text("where").strip().rstrip("; ；")


def write_mode(options: Options) -> WriteMode:
    text = options.text("writeMode").strip() or "insert"
    if not (match := _WRITE_MODE.fullmatch(text)):
        problem = _(
            "must be insert, insert ignore, replace or update, not {value}", value=repr(text)
        )
        raise options.error("writeMode", problem)
    verb = " ".join(match[1].lower().split())
    if verb in ("replace", "update"):
        return WriteMode(Mode.UPSERT, verb, split_list(match[2] or ""))
    if verb == Mode.MIRROR:
        return WriteMode(Mode.MIRROR, "insert", split_list(match[2] or ""))
    return (
        WriteMode(Mode.REPLACE, "insert", [])
        if verb == _REPLACE
        else WriteMode(Mode.APPEND, verb, [])
    )


def mirror_plan(options: Options) -> MirrorPlan:
    try:
        return msgspec.convert(options.block("mirror").values, MirrorPlan)
    except msgspec.ValidationError as error:
        raise options.error("mirror", _("cannot be read: {error}", error=error)) from None


def max_shrink(options: Options, mode: Mode) -> float | None:
    share = options.number("maxShrink")
    if share is not None and not 0 <= share <= 1:
        raise options.error("maxShrink", _("must be a fraction from 0 to 1, such as 0.02"))
    return DEFAULT_SHRINK if share is None and mode is Mode.MIRROR else share


def switches(plan: WritePlan) -> Parameter:
    return {key: True for key, name in SWITCHES.items() if getattr(plan, name)}


def table_reader(url: str, table: str, values: Sequence[str], where: str, split: str) -> Parameter:
    optional = _given({"where": where, "splitPk": split})
    connection = {"jdbcUrl": [url], "table": [table]}
    return {"column": list(values), **optional, "connection": [connection]}


def query_reader(url: str, query: str) -> Parameter:
    return {"connection": [{"jdbcUrl": [url], "querySql": [query]}]}


def writer(url: str, table: str, plan: WritePlan, quote: Callable[[str], str]) -> Parameter:
    key = f"({', '.join(map(quote, plan.key))})" if plan.key else ""
    verbs = {Mode.UPSERT: f"update{key}", Mode.REPLACE: _REPLACE, Mode.MIRROR: f"mirror{key}"}
    limit = {} if plan.max_shrink is None else {"maxShrink": plan.max_shrink}
    optional = {
        "writeMode": verbs.get(plan.mode),
        "mirror": plan.mode is Mode.MIRROR and msgspec.to_builtins(plan.mirror),
        "session": list(plan.session_sql),
        "preSql": list(plan.pre_sql),
        "postSql": list(plan.post_sql),
        "batchSize": plan.batch_size,
        "distinctKeys": plan.distinct_keys,
    }
    return {
        "column": list(map(quote, plan.columns)),
        **_given(optional),
        **limit,
        **switches(plan),
        "connection": [{"jdbcUrl": url, "table": [table]}],
    }


def templates(url: str, account: Parameter) -> tuple[Parameter, Parameter]:
    shared = {**account, "column": ["*"]}
    reading, writing = {"jdbcUrl": [url], "table": [""]}, {"jdbcUrl": url, "table": [""]}
    return (
        {**shared, "where": "", "splitPk": "", "connection": [reading]},
        {**shared, "writeMode": "insert", "preSql": [], "postSql": [], "connection": [writing]},
    )


def _given(optional: Parameter) -> Parameter:
    return {key: value for key, value in optional.items() if value}


def _expand_tables(entries: list[str]) -> list[str]:
    """DataX's table lists: "a,b" is two tables, and "t_[00-31]" is thirty-two."""
    tables = []
    for name in (name for entry in entries for name in split_list(entry)):
        match = _TABLE_RANGE.fullmatch(name)
        if not match:
            tables.append(name)
            continue
        low, high = sorted((match[2], match[3]), key=int)
        if int(high) - int(low) >= _MOST_TABLES:
            raise SyncError(
                _(
                    "{name} names more tables than the limit of {limit}.",
                    name=name,
                    limit=f"{_MOST_TABLES:,}",
                )
            )
        width = len(low) if low.startswith("0") else 0
        numbers = range(int(low), int(high) + 1)
        tables += [f"{match[1]}{number:0{width}}{match[4]}" for number in numbers]
    return tables
