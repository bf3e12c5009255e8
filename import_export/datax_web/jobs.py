"""One row of job_info as the settings of a job, with a note for whatever does not come over."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from engine.datax.jobfile import parse_job
from engine.errors import SyncError
from import_export.datax_web.cipher import decrypt, opens
from import_export.datax_web.tables import Row
from jobs.choices import Overlap
from jobs.parameters.variables import Value
from jobs.raw_json import raw
from jobs.raw_json.masks import pretty
from jobs.serializers.addresses import addresses_in
from jobs.timetable import timetable

WAS_SCHEDULED = "Was scheduled in datax-web"

_OVERLAPS = {"DISCARD_LATER": Overlap.SKIP, "COVER_EARLY": Overlap.REPLACE}
_BY_ID, _BY_TIME, _BY_PARTITION = 1, 2, 3
WINDOWS = {_BY_ID: [Value.START_ID, Value.END_ID], _BY_TIME: [Value.START_TIME, Value.END_TIME]}
_BUILDERS_BYTE_LIMIT = "1048576"
_PARAMETER = re.compile(r"""-D(\w+)=(?:'([^']*)'|"([^"]*)"|(\S*))""")
_MEBIBYTES = {"k": 1 / 1024, "m": 1, "g": 1024}


def job_text(row: Row, key: str, notes: list[str], *, key_is_right: bool) -> str:
    """Its JSON as DataX was given it, less the rate limit that nobody chose."""
    document = parse_job(row["job_json"])
    untouched = pretty(document)
    for pair in raw.plugins(document):
        for parameter in (plugin.values.get("parameter") or {} for plugin in pair):
            for name in ("username", "password"):
                text = parameter.get(name)
                # A pasted password may only look like ciphertext, and datax-web uses it as it is.
                if isinstance(text, str) and (opens(text, key) or not key_is_right):
                    parameter[name] = decrypt(text, key)
    speed = (document["job"].get("setting") or {}).get("speed")
    if isinstance(speed, dict) and str(speed.get("byte")) == _BUILDERS_BYTE_LIMIT:
        del speed["byte"]
        speed.setdefault("channel", 1)
        notes.append("The builder's limit of 1 MiB a second is dropped.")
    # Comments and layout survive where they can.
    return row["job_json"] if pretty(document) == untouched else pretty(document)


def policy_settings(row: Row, zone: str, notes: list[str]) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "overlap": _OVERLAPS.get(row["executor_block_strategy"], Overlap.QUEUE).value,
        "timeout": max(row.number("executor_timeout"), 0) * 60 or None,
        "retries": min(max(row.number("executor_fail_retry_count"), 0), 100),
        "jvm_memory": _jvm_memory(row["jvm_param"], notes),
    }
    if cron := row["job_cron"].strip():
        try:
            timetable(cron, zone)
            settings["schedule"] = {"cron": cron, "time_zone": zone, "paused": True}
            # Every job there has a cron, even a child or one run by hand, so few are to resume.
            if row["trigger_status"] == "1":
                settings["description"] = WAS_SCHEDULED
        except SyncError as error:
            notes.append(f"Its schedule {cron} did not come over. {error}")
    if emails := row["alarm_email"].strip():
        try:
            settings["alert_emails"] = ", ".join(addresses_in(emails))
        except SyncError:
            notes.append(f"Its alarm addresses did not come over, as one is malformed: {emails}")
    return settings


def increment_settings(row: Row, zone: str, datasources: Mapping[int, str]) -> dict[str, Any]:
    """Raises if it cannot go on from its watermark, since it would load everything again."""
    kind = row.number("increment_type")
    found = [(match[1], "".join(match.groups("")[1:])) for match in _parameters(row)]
    slots = [(name, text) for name, text in found if "%s" in text]
    window = zip(slots, WINDOWS.get(kind, ()), strict=False)
    settings: dict[str, Any] = {
        "parameters": {name: text for name, text in found if "%s" not in text},
        "variables": {name: {"value": value.value} for (name, _text), value in window},
    }
    if kind in WINDOWS and [text for _name, text in slots] not in (["%s"], ["%s", "%s"]):
        raise SyncError("Its replace_param is not of the form -Dstart='%s' -Dend='%s'.")
    if kind == _BY_ID:
        settings["id_query"] = f"SELECT max({row['primary_key']}) FROM {row['reader_table']}"
        settings["id_source"] = datasources.get(row.number("datasource_id"))
        if not settings["id_source"]:
            raise SyncError("The datasource that gives its highest id did not come over.")
    elif kind == _BY_TIME:
        pattern = row["replace_param_type"].strip()
        settings["time_format"] = "" if pattern == "Timestamp" else pattern
    elif kind == _BY_PARTITION:
        settings["variables"] = {"partition": _partition(row["partition_info"])}
    return settings | mark_settings(row, zone)


def mark_settings(row: Row, zone: str) -> dict[str, Any]:
    kind = row.number("increment_type")
    if kind == _BY_ID:
        return {"first_start_id": row.number("inc_start_id")}
    if kind == _BY_TIME and row["inc_start_time"]:
        try:
            start = datetime.fromisoformat(row["inc_start_time"]).replace(tzinfo=ZoneInfo(zone))
        except ValueError:
            raise SyncError(f"Its watermark {row['inc_start_time']} is no time.") from None
        return {"first_start_time": start}
    return {}


def _parameters(row: Row) -> list[re.Match[str]]:
    """People also put constants among the JVM's options."""
    windowed = row.number("increment_type") in WINDOWS
    flags = [each for each in _PARAMETER.finditer(row["jvm_param"]) if "%s" not in each[0]]
    return [*flags, *(_PARAMETER.finditer(row["replace_param"]) if windowed else ())]


def _partition(text: str) -> dict[str, str]:
    match = re.fullmatch(r"\s*([^,']+?)\s*,\s*([+-]?\d+)\s*,\s*(.+?)\s*", text)
    if not match:
        raise SyncError(f"Its partition_info is not field,days,format: {text}")
    field, days, pattern = match.groups()
    return {"value": Value.DATE.value, "offset": f"{int(days)}d", "format": f"'{field}='{pattern}"}


def _jvm_memory(flags: str, notes: list[str]) -> int | None:
    if rest := re.sub(r"-Xm[sx]\w+", "", _PARAMETER.sub("", flags)).split():
        names = " ".join(flag.split("=")[0] for flag in rest)
        notes.append(f"These JVM options did not come over: {names}")
    size = re.search(r"-Xmx(\d+)([kmg])", flags, re.IGNORECASE)
    return max(int(int(size[1]) * _MEBIBYTES[size[2].lower()]), 64) if size else None
