"""A copy of a job, with none of its history and none of its watermarks."""

from django.utils.translation import gettext as _

from common.names import free_name
from common.validation import valid_or_told
from datasources.encryption import readable
from jobs.models import Job
from jobs.serializers.job import JobSerializer
from jobs.versions.store import settings_of


def clone(job: Job, name: str = "") -> Job:
    """Its schedule is paused and it follows no job, so that nothing is loaded twice unasked."""
    data = settings_of(job, JobSerializer())
    name = name or free_name(Job.objects.all(), _("%(name)s copy") % {"name": job.name})
    data.update(name=name, after=[])
    if data["schedule"]:
        data["schedule"] |= {"paused": True}
    # The masks in its settings stand for these.
    start = Job(raw_json=job.raw_json)
    start.parameters, start.raw_secrets = readable(job, "parameters"), readable(job, "raw_secrets")
    return valid_or_told(JobSerializer(start, data=data)).save()
