from getpass import getuser
from typing import Any

from axes.utils import reset
from django.contrib.auth.management.commands import changepassword

from teams.commands import SiteCommand


class Command(SiteCommand, changepassword.Command):
    help = "Set a user's password, and lift a lock-out."

    def handle(self, *args: Any, **options: Any) -> str | None:
        told = super().handle(*args, **options)
        reset(username=options["username"] or getuser())
        return told
