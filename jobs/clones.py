"""A copy of a job, with none of its history and none of its watermarks."""

from django.utils.translation import gettext as _

from common.names import free_name
from common.validation import valid_or_told
from jobs.models import Job
from jobs.serializers.entries import current_settings, secrets_of
from jobs.serializers.job import JobSerializer


def clone(job: Job, name: str = "") -> Job:
    """Its schedule is paused and it follows no job, so that nothing is loaded twice unasked."""
    data = current_settings(job) | secrets_of(job.spec)
    name = name or free_name(Job.objects.all(), _("%(name)s copy") % {"name": job.name})
    data.update(name=name, after=[])
    if data["schedule"]:
        data["schedule"] |= {"paused": True}
    elif data["verify"]:
        data["after_paused"] = True
    return valid_or_told(JobSerializer(data=data)).save()
