from django.urls import path

from jobs.views import defaults, editing, versions

urlpatterns = [
    path("jobs/new/", editing.build, name="job-new"),
    path("jobs/new/json/", editing.write_json, name="job-new-raw"),
    path("jobs/new/sql/", editing.write_script, name="job-new-script"),
    path("jobs/import/", editing.upload, name="job-import"),
    path("jobs/<int:pk>/edit/", editing.edit, name="job-edit"),
    path("jobs/<int:pk>/clone/", editing.clone, name="job-clone"),
    path("jobs/<int:pk>/check/", editing.check, name="job-check"),
    path("jobs/<int:pk>/json/", editing.download_raw, name="job-json"),
    path("jobs/<int:pk>/tables/<int:table>/json/", editing.download_table, name="table-json"),
    path("jobs/<int:pk>/versions/", versions.version_list, name="job-versions"),
    path("jobs/<int:pk>/versions/<int:number>/", versions.version_detail, name="job-version"),
    path("jobs/<int:pk>/versions/<int:number>/restore/", versions.restore, name="job-restore"),
    path("projects/<int:pk>/defaults/", defaults.edit, name="project-defaults"),
]
