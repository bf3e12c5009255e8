from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand
from gunicorn.app.base import BaseApplication  # type: ignore[import-untyped]

lazy from config.wsgi import application

_SETTINGS = {
    "preload_app": True,
    "workers": 2,
    "threads": 8,
    "graceful_timeout": 2,
    "loglevel": "warning",
    "control_socket_disable": True,
}


class Command(BaseCommand):
    help = "Serve the dashboard on a socket that is open already. `up` starts this."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("descriptor", type=int)

    def handle(self, *_args: str, descriptor: int, **_options: Any) -> None:
        _Server(_SETTINGS | {"bind": f"fd://{descriptor}"}).run()


class _Server(BaseApplication):  # type: ignore[misc]
    """Gunicorn's own command would take settings and modules from the current folder."""

    def __init__(self, chosen: dict[str, Any]) -> None:
        self._chosen = chosen
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._chosen.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return application
