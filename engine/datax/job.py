"""The parts of a job that belong to no plugin, checked."""

from dataclasses import dataclass
from typing import Any, Self

from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.messages import gettext_noop
from engine.rejects import ErrorLimit

# The writer plugin that compares the rows in place of writing them.
COMPARISON = "comparison"

_MOST_CHANNELS = 8

# Keys that people put one level too high or too low, where DataX ignores them in silence.
_HOMES = {
    **dict.fromkeys(
        ("preSql", "postSql", "writeMode", "batchSize", "allowRounding", "allowEmpty"),
        gettext_noop("the writer's parameter"),
    ),
    **dict.fromkeys(("where", "splitPk"), gettext_noop("the reader's parameter")),
    **dict.fromkeys(
        (
            *("column", "connection", "session", "encoding", "fieldDelimiter", "skipHeader"),
            *("header", "nullFormat", "dateFormat", "compress", "fileFormat"),
        ),
        gettext_noop("the plugin's parameter"),
    ),
    **dict.fromkeys(
        ("querySql", "table", "jdbcUrl"), gettext_noop("an entry of parameter.connection")
    ),
    **dict.fromkeys(("speed", "errorLimit", "dryRun"), "job.setting"),
    **dict.fromkeys(("channel", "byte"), "job.setting.speed"),
    "percentage": "job.setting.errorLimit",
    "transformer": gettext_noop("job.content[0], beside reader and writer"),
    "setting": gettext_noop("job, beside content"),
    "common": gettext_noop("the top level, beside job"),
}


def expect_keys(options: Options, *known: str, datax_only: tuple[str, ...] = ()) -> None:
    """Refuse a key that belongs in another block, or that misspells one of `known`."""
    elsewhere = {key: home for key, home in _HOMES.items() if key not in known}
    options.expect(known, datax_only=datax_only, elsewhere=elsewhere)


@dataclass(frozen=True)
class DataxJob:
    reader: Options
    writer: Options
    transformers: list[Options]
    formats: Options
    channels: int
    rows_per_second: float | None
    bytes_per_second: float | None
    error_limit: ErrorLimit
    printed_rejects: int
    report_seconds: float
    dry_run: bool
    # The least that the reader must find, when it reads what DataX has staged.
    staged_rows: int
    # How many rows DataX rejected on the way there.
    staging_rejects: int

    @classmethod
    def parse(cls, document: dict[str, Any]) -> Self:
        top = Options(document, "")
        expect_keys(top, "job", "core", "common", "entry")
        top.require("job")
        job = top.block("job")
        expect_keys(job, "setting", "content", "core")
        content = _content(job)
        setting = job.block("setting")
        expect_keys(setting, "speed", "errorLimit", "dryRun")
        speed = setting.block("speed")
        expect_keys(speed, "channel", "record", "byte", "batchSize", "throttle")
        core = top.block("core")
        channel_speed = core.block("transport").block("channel").block("speed")
        channels = max(speed.integer("channel", 1), 1)
        collector = core.block("statistics").block("collector").block("plugin")
        report = core.block("container").block("job")

        def rate(key: str) -> float | None:
            total, each = speed.number(key) or 0, channel_speed.number(key) or 0
            return total if total > 0 else each * channels if each > 0 else None

        return cls(
            reader=content.block("reader"),
            writer=content.block("writer"),
            transformers=content.blocks("transformer"),
            formats=top.block("common").block("column"),
            channels=min(channels, _MOST_CHANNELS),
            rows_per_second=rate("record"),
            bytes_per_second=rate("byte"),
            error_limit=_error_limit(setting.block("errorLimit")),
            printed_rejects=collector.integer("maxDirtyNumber", 128),
            report_seconds=max(report.integer("reportInterval", 1000), 100) / 1000,
            dry_run=setting.flag("dryRun"),
            staged_rows=core.integer("stagedRows", 0),
            staging_rejects=core.integer("stagingRejects", 0),
        )


def _content(job: Options) -> Options:
    job.require("content")
    entries = job.blocks("content")
    if len(entries) > 1:
        raise SyncError(
            _(
                "job.content has {count} entries, and DataX runs only the first. "
                "Make each a job of its own.",
                count=len(entries),
            )
        )
    content = entries[0]
    expect_keys(content, "reader", "writer", "transformer")
    content.require("reader", "writer")
    for role in ("reader", "writer"):
        expect_keys(content.block(role), "name", "parameter")
        content.block(role).require("name")
    return content


def _error_limit(options: Options) -> ErrorLimit:
    expect_keys(options, "record", "percentage")
    fraction = options.number("percentage")
    if fraction is not None and not 0 <= fraction <= 1:
        raise options.error("percentage", _("must be a fraction from 0 to 1, such as 0.02"))
    rows = None if options.number("record") is None else options.integer("record", 0, minimum=0)
    return ErrorLimit(rows, fraction)
