from jobs.models.jobs import Dependency, Job, JobVersion
from jobs.models.schedules import Schedule
from jobs.models.schema_changes import SchemaChange
from jobs.models.tables import TableMapping

__all__ = ["Dependency", "Job", "JobVersion", "Schedule", "SchemaChange", "TableMapping"]
