"""A job's `${name}` parameters: which it has, and their values for one run."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from rest_framework import serializers

from datasources.encryption import readable
from engine.errors import SyncError
from engine.jobfile import variable_names
from jobs.models import ColumnMapping, Job, Origin
from jobs.parameters.permissions import check_values
from jobs.parameters.variables import Value
from jobs.raw_json.masks import MASK, is_secret_name
from jobs.raw_json.raw import secret_variables

_TABLE_TEXTS = (
    *("source_schema", "source_table", "query", "where"),
    *("target_schema", "target_table", "pre_sql", "post_sql"),
)


@dataclass(frozen=True)
class Parameter:
    name: str
    # None if a run must give it. A secret's is masked.
    default: str | None
    secret: bool
    # DataX's bare `$name` is filled in only when it is given.
    optional: bool
    # It follows from the scheduled time, unless it has a default or a run gives it.
    automatic: bool

    @property
    def must_be_given(self) -> bool:
        return self.default is None and not self.optional and not self.automatic


class ValuesField(serializers.DictField):
    child = serializers.CharField(allow_blank=True, trim_whitespace=False, max_length=20_000)

    def to_internal_value(self, data: Any) -> dict[str, str]:
        values = super().to_internal_value(data)
        refuse_odd_names(values)
        return values


def refuse_odd_names(names: Iterable[str]) -> None:
    for name in names:
        if not re.fullmatch(r"\w+", name):
            message = _("%(name)a is no parameter name: use letters, digits and underscores.")
            raise serializers.ValidationError(message % {"name": name})


def text_of(
    job: Job, tables: Iterable[Mapping[str, Any]], columns: Iterable[Mapping[str, Any]]
) -> str:
    """Every text of a job in which a parameter may stand."""
    texts = [job.raw_json, job.script, job.id_query, job.source_session_sql, job.target_session_sql]
    texts += [table.get(name) or "" for table in tables for name in _TABLE_TEXTS]
    for column in columns:
        texts.append(json.dumps(column["transforms"], ensure_ascii=False))
        texts.append("" if column["origin"] == Origin.COLUMN else column["source"])
    return "\n".join(texts)


def find_parameters(
    text: str, defaults: Mapping[str, str], variables: Collection[str] = ()
) -> list[Parameter]:
    """`variables` are the names that the job declares."""
    required, secret = variable_names(text), secret_variables(text)
    bare = re.findall(r"(?<![\w$])\$([^\W\d]\w*+)(?!\$)", text)
    found = []
    for name in dict.fromkeys([*required, *bare, *defaults]):
        hidden = name in secret or is_secret_name(name)
        default = MASK if hidden and name in defaults else defaults.get(name)
        automatic = name in variables or (name in Value.values and name in required)
        found.append(Parameter(name, default, hidden, name not in required, automatic))
    return found


def filled_columns(job: Job) -> QuerySet[ColumnMapping]:
    """The columns in which a parameter may stand."""
    columns = ColumnMapping.objects.filter(table__job=job).exclude(target="")
    return columns.exclude(origin=Origin.COLUMN, transforms=[])


def saved_text(job: Job) -> str:
    return text_of(job, job.tables.values(*_TABLE_TEXTS), filled_columns(job).values())


def parameters_of(job: Job) -> list[Parameter]:
    return find_parameters(saved_text(job), readable(job, "parameters"), job.variables)


def masked_values(job: Job, values: Mapping[str, str]) -> dict[str, str]:
    secret = secret_variables(job.raw_json)
    return {
        name: MASK if name in secret or is_secret_name(name) else text
        for name, text in values.items()
    }


def shown_defaults(job: Job) -> dict[str, str]:
    return masked_values(job, readable(job, "parameters"))


def run_values(job: Job, given: Mapping[str, str]) -> dict[str, str]:
    """The values for a run. Raises if one is unknown, missing or not the user's to give."""
    text, defaults = saved_text(job), job.parameters
    known = {item.name: item for item in find_parameters(text, defaults, job.variables)}
    for name in given.keys() - known.keys():
        message = _("%(job)s has no parameter %(name)s.")
        raise SyncError(message % {"job": job, "name": name})
    for name, parameter in known.items():
        if parameter.must_be_given and name not in given:
            message = _("The parameter %(name)s has no default, so the run must give it.")
            raise SyncError(message % {"name": name})
    check_values(job, given, text)
    return defaults | dict(given)
