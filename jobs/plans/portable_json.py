"""A job as JSON for people: it runs on stock DataX, and holds no secret."""

from collections.abc import Mapping
from typing import Any

from engine.jobjson import job_json
from engine.plans import CopyPlan
from jobs.parameters.scrubber import scrubbing_errors
from jobs.parameters.values import masked_values
from jobs.parameters.variables import preview_values
from jobs.plans.new_tables import design_target, whole_definition
from jobs.plans.planner import Planner, planning
from jobs.raw_json.masks import pretty, replace_secrets
from jobs.spec import JobSpec, TableSpec


def portable_job(planner: Planner, plan: CopyPlan, *, for_datax: bool = True) -> dict[str, Any]:
    """With credentials: mask it, or pass it to `downloadable`."""
    job = job_json(planner.source, planner.target, plan, portable=for_datax)
    shown = masked_values(planner.spec, planner.values)
    secret = {value: name for name, value in planner.values.items() if value != shown[name]}
    return dict(_with_variables(job, secret))


def _with_variables(node: Any, names: Mapping[str, str]) -> Any:
    """A copy in which those values are `${name}` again."""
    if isinstance(node, Mapping):
        return {key: _with_variables(item, names) for key, item in node.items()}
    if isinstance(node, list | tuple):
        return [_with_variables(item, names) for item in node]
    for value in filter(None, names) if isinstance(node, str) else ():
        node = node.replace(value, f"${{{names[value]}}}")
    return node


def downloadable(job: dict[str, Any]) -> str:
    """The JSON with variables such as `${source_password}`, which `-p` fills in."""
    content = job["job"]["content"][0]
    ends = {
        "reader": replace_secrets(content["reader"], lambda key, _secret: f"${{source_{key}}}"),
        "writer": replace_secrets(content["writer"], lambda key, _secret: f"${{target_{key}}}"),
    }
    return pretty(job | {"job": job["job"] | {"content": [content | ends]}}) + "\n"


def table_json(spec: JobSpec, table: TableSpec) -> str:
    with scrubbing_errors(spec), planning(spec, preview_values(spec)) as whole:
        planner = whole.of(table)
        plan = planner.compare(table).plan
        return downloadable(portable_job(planner, plan))


def table_definition(spec: JobSpec, table: TableSpec) -> str:
    """The DDL with which a run would create the table's target; empty if that exists."""
    with scrubbing_errors(spec), planning(spec, preview_values(spec)) as whole:
        planner = whole.of(table)
        comparison = planner.compare(table)
        if comparison.target_table:
            return ""
        return whole_definition(planner, table, design_target(planner, table, comparison.plan))
