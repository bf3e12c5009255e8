"""A run stands for a run of another time only if the job's dates are the same at both."""

from datetime import datetime

from jobs.parameters.values import text_of
from jobs.parameters.variables import EPOCH, Value, Window, render, variables_in
from jobs.spec import JobSpec


class Dates:
    def __init__(self, spec: JobSpec) -> None:
        self._spec, used = spec, variables_in(spec, text_of(spec))
        self.variables = {name: each for name, each in used.items() if each["value"] == Value.DATE}

    def at(self, time: datetime) -> dict[str, str]:
        return render(self._spec, self.variables, Window(EPOCH, time))

    def are_same(self, first: datetime, second: datetime) -> bool:
        return self.at(first) == self.at(second)
