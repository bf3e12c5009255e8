from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.urls import include, path, re_path
from django.views.i18n import set_language
from rest_framework.routers import DefaultRouter

from alerts.api import ChannelViewSet
from config import api_docs
from config.errors import api_not_found
from config.health import health
from datasources.api import DatasourceViewSet
from jobs.api import ProjectWithDefaultsViewSet
from runs.api.jobs import RunnableJobViewSet
from runs.api.overview import WorkerViewSet, summary
from runs.api.runs import RunViewSet
from runs.history.metrics import Metrics
from teams.api import EventViewSet, TokenViewSet, UserViewSet


class Router(DefaultRouter):
    include_format_suffixes = False

    def get_lookup_regex(self, *_arguments: object, **_options: object) -> str:
        return "<int:pk>"


api = Router(use_regex_path=False)
api.register("datasources", DatasourceViewSet)
api.register("jobs", RunnableJobViewSet)
api.register("runs", RunViewSet)
api.register("workers", WorkerViewSet)
api.register("channels", ChannelViewSet)
api.register("projects", ProjectWithDefaultsViewSet)
api.register("users", UserViewSet)
api.register("tokens", TokenViewSet)
api.register("audit", EventViewSet)

urlpatterns = [
    path("language/", login_not_required(set_language), name="set_language"),
    path("healthz", health, name="health"),
    path("metrics", Metrics.as_view(), name="metrics"),
    path("sign-in/", auth.LoginView.as_view(), name="sign-in"),
    path("sign-out/", auth.LogoutView.as_view(), name="sign-out"),
    path("api/docs/", api_docs.reference, name="api-docs"),
    path("api/schema/", api_docs.schema, name="api-schema"),
    path("api/", include(([*api.urls, path("overview/", summary, name="overview")], "api"))),
    re_path(r"^api/.*/$", api_not_found, name="api-not-found"),
    path("datasources/", include("datasources.urls")),
    path("alerts/", include("alerts.urls")),
    path("", include("jobs.urls")),
    path("", include("runs.urls")),
    path("", include("teams.urls")),
]

handler500 = "config.errors.server_error"
