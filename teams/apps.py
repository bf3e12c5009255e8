from typing import Any

from django.apps import AppConfig
from django.core.management.color import no_style
from django.db import connections
from django.db.models.signals import post_migrate, pre_save


class TeamsConfig(AppConfig):
    name = "teams"

    def ready(self) -> None:
        post_migrate.connect(_add_default_project, sender=self)
        # It imports a model, which is possible only now.
        from teams.usernames import check_new_user  # noqa: PLC0415

        pre_save.connect(check_new_user, sender="auth.User")


def _add_default_project(using: str, **_details: Any) -> None:
    # Django inspects this module before models can be imported, which would resolve a lazy import.
    from teams.models import DEFAULT_PROJECT, Project  # noqa: PLC0415

    connection = connections[using]
    if Project._meta.db_table not in connection.introspection.table_names():
        return
    _project, created = Project.objects.using(using).get_or_create(
        pk=DEFAULT_PROJECT, defaults={"name": "default"}
    )
    if created:
        # PostgreSQL's sequence does not notice a key that was given.
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), [Project]):
                cursor.execute(statement)
