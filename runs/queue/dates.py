"""A run stands for a run of another time only if the job's dates are the same at both."""

from datetime import datetime

from datasources.encryption import readable
from jobs.models import Job
from jobs.parameters.values import saved_text
from jobs.parameters.variables import EPOCH, Value, Window, render, variables_in


class Dates:
    def __init__(self, job_id: int) -> None:
        # The scheduler has read only a few of its fields.
        self._job = job = Job.objects.select_related("schedule").get(pk=job_id)
        used = variables_in(job, saved_text(job), readable(job, "parameters"))
        self.variables = {name: each for name, each in used.items() if each["value"] == Value.DATE}

    def at(self, time: datetime) -> dict[str, str]:
        return render(self._job, self.variables, Window(EPOCH, time))

    def are_same(self, first: datetime, second: datetime) -> bool:
        return self.at(first) == self.at(second)
