from django.urls import path

from runs.views import (
    backfills,
    job_list,
    jobs,
    mirrors,
    overview,
    runs,
    schema_changes,
    watermarks,
)

urlpatterns = [
    path("", overview.home, name="home"),
    path("workers/", overview.workers, name="worker-list"),
    path("jobs/", job_list.job_list, name="job-list"),
    path("jobs/many/", job_list.act_on_many, name="job-bulk"),
    path("jobs/<int:pk>/", jobs.job_detail, name="job"),
    path("jobs/<int:pk>/run/", jobs.start, name="job-run"),
    path("jobs/<int:pk>/pause/", jobs.pause, name="job-pause"),
    path("jobs/<int:pk>/stop/", jobs.stop_all, name="job-stop"),
    path("jobs/<int:pk>/window/", watermarks.window, name="job-window"),
    path("jobs/<int:pk>/tables/<int:table>/", watermarks.table_detail, name="table"),
    path("jobs/<int:pk>/tables/<int:table>/run/", watermarks.run_table, name="table-run"),
    path("jobs/<int:pk>/tables/<int:table>/mirror/", mirrors.switch, name="table-mirror"),
    path("jobs/<int:pk>/tables/<int:table>/resolve/", schema_changes.resolve, name="table-resolve"),
    path("jobs/<int:pk>/backfill/", backfills.backfill, name="job-backfill"),
    path("jobs/<int:pk>/delete/", jobs.delete, name="job-delete"),
    path("runs/", runs.history, name="run-list"),
    path("runs/<int:pk>/", runs.detail, name="run"),
    path("runs/<int:pk>/stop/", runs.stop, name="run-stop"),
    path("runs/<int:pk>/again/", runs.again, name="run-again"),
    path("runs/<int:pk>/anyway/", runs.anyway, name="run-anyway"),
    path("runs/<int:pk>/log/", runs.download_log, name="run-log"),
    path("runs/<int:pk>/tables/<int:table>/rejects/", runs.download_rejects, name="run-rejects"),
]
