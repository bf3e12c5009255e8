from django.urls import path

from jobs.views import defaults, editors, versions

urlpatterns = [
    path("jobs/new/", editors.build, name="job-new"),
    path("jobs/new/json/", editors.write_json, name="job-new-raw"),
    path("jobs/new/sql/", editors.write_script, name="job-new-script"),
    path("jobs/import/", editors.upload, name="job-import"),
    path("jobs/<int:pk>/edit/", editors.edit, name="job-edit"),
    path("jobs/<int:pk>/clone/", editors.clone, name="job-clone"),
    path("jobs/<int:pk>/check/", editors.check, name="job-check"),
    path("jobs/<int:pk>/cure/", editors.cure, name="job-cure"),
    path("jobs/<int:pk>/json/", editors.download_raw, name="job-json"),
    path("jobs/<int:pk>/tables/<int:table>/json/", editors.download_table, name="table-json"),
    path("jobs/<int:pk>/versions/", versions.version_list, name="job-versions"),
    path("jobs/<int:pk>/versions/<int:number>/", versions.version_detail, name="job-version"),
    path("jobs/<int:pk>/versions/<int:number>/restore/", versions.restore, name="job-restore"),
    path("projects/<int:pk>/defaults/", defaults.edit, name="project-defaults"),
]
