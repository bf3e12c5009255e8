import secrets
import socket
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.db import connection
from kombu.exceptions import OperationalError as BrokerError

from common.migration_state import upgrade_database
from config import celery_app
from config.demo import add_demo
from config.supervisor import Service, supervise
from jobs.models.jobs import DEFAULT_GROUP
from teams.commands import SiteCommand


class Command(SiteCommand):
    help = "Prepare the database, then run the web server, a worker and the scheduler until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--demo", action="store_true", help="add a demo job, once")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on")
        parser.add_argument(
            "--web-only", action="store_true", help="workers and schedulers are started elsewhere"
        )

    def prepare_database(self) -> None:
        """It is upgraded once the port is ours, and so not under a Syncdeck that is running."""

    def handle(
        self, *_args: str, demo: bool, host: str, port: int, web_only: bool, **_options: Any
    ) -> None:
        # Held here, so that a busy port is found first and requests wait while the server starts.
        with _listen(host, port) as listener:
            upgrade_database()
            _reach_broker()
            self._add_admin()
            if demo:
                add_demo()
            connection.close()
            name = f"[{host}]" if ":" in host else host
            address = f"http://{name}:{listener.getsockname()[1]}/"
            self._say(f"Syncdeck is at {address} (Ctrl-C stops it)")
            descriptor = listener.fileno()
            web = Service("web server", ["webserver", str(descriptor)], pass_fds=[descriptor])
            others = [] if web_only else [Service(each, [each]) for each in ("worker", "scheduler")]
            supervise([web, *others])

    def _add_admin(self) -> None:
        if User.objects.exists():
            return
        password = settings.ADMIN_PASSWORD or secrets.token_urlsafe(12)
        User.objects.create_superuser("admin", password=password)
        if settings.ADMIN_PASSWORD:
            self._say("Sign in as admin, with the password in SYNCDECK_ADMIN_PASSWORD.")
        else:
            self._say(f"Sign in as admin, with this password, which is shown once: {password}")

    def _say(self, text: str) -> None:
        self.stdout.write(text, self.style.SUCCESS)
        self.stdout.flush()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        message = f"Cannot listen on {host}:{port}: {error}. Choose another port with --port."
        raise CommandError(message) from None


def _reach_broker() -> None:
    # This also makes the embedded broker's tables, before two processes can race to.
    try:
        with celery_app.connection_for_write() as broker:
            broker.ensure_connection(max_retries=1)
            celery_app.amqp.queues[DEFAULT_GROUP](broker.default_channel).declare()
    except BrokerError as error:
        raise CommandError(f"Cannot reach the broker (REDIS_URL): {error}") from None
