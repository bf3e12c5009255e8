"""A job's `${name}` parameters: which it has, and their values for one run."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import serializers

from engine.datax.jobfile import variable_names
from engine.errors import SyncError
from engine.plans import Origin
from jobs.models import Job
from jobs.parameters.literals import loosened, without_json_comments
from jobs.parameters.permissions import check_values
from jobs.parameters.variables import Value
from jobs.raw_json.masks import MASK, is_secret_name
from jobs.raw_json.raw import secret_variables
from jobs.spec import TABLE_NAMES, JobSpec, TableSpec, names_of

_JOB_TEXTS, _TABLE_TEXTS = (names_of(each, "takes_parameters") for each in (JobSpec, TableSpec))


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


def text_of(spec: JobSpec, tables: Iterable[TableSpec] | None = None) -> str:
    """Every text in which a parameter may stand, of all the job's tables or of those."""
    sql = [getattr(spec, name) for name in _JOB_TEXTS if name != "raw_json"]
    texts = [without_json_comments(spec.raw_json)]
    for table in spec.tables if tables is None else tables:
        for name in _TABLE_TEXTS:
            (texts if name in TABLE_NAMES else sql).append(getattr(table, name))
        for column in (column for column in table.columns if column.target):
            texts += (argument for each in column.transforms for argument in each.arguments)
            if column.origin != Origin.COLUMN:
                (sql if column.origin == Origin.EXPRESSION else texts).append(column.source)
    texts += map(loosened, filter(None, sql))
    return "\n".join(filter(None, texts))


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


def parameters_of(spec: JobSpec) -> list[Parameter]:
    return find_parameters(text_of(spec), spec.parameters, spec.variables)


def masked_values(spec: JobSpec, values: Mapping[str, str]) -> dict[str, str]:
    secret = secret_variables(spec.raw_json)
    return {
        name: MASK if name in secret or is_secret_name(name) else text
        for name, text in values.items()
    }


def shown_defaults(spec: JobSpec) -> dict[str, str]:
    return masked_values(spec, spec.parameters)


def run_values(job: Job, given: Mapping[str, str]) -> dict[str, str]:
    """The values for a run. Raises if one is unknown, missing or not the user's to give."""
    text, defaults = text_of(job.spec), job.parameters
    known = {item.name: item for item in find_parameters(text, defaults, job.spec.variables)}
    for name in given.keys() - known.keys():
        message = _("%(job)s has no parameter %(name)s.")
        raise SyncError(message % {"job": job, "name": name})
    for name, parameter in known.items():
        if parameter.must_be_given and name not in given:
            message = _("The parameter %(name)s has no default, so the run must give it.")
            raise SyncError(message % {"name": name})
    check_values(job, given, text)
    return defaults | dict(given)
