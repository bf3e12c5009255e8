#!/usr/bin/env python3
"""Syncdeck's command line. `manage.py up` starts everything."""

import os
import signal
import sys
from importlib.metadata import version
from io import TextIOWrapper

from django.core.management import ManagementUtility

_COMMANDS = (
    *("up", "worker", "scheduler", "run_job"),
    *("apply", "export", "import_jobs", "import_datax_web"),
    *("doctor", "backup", "restore", "rotate_key", "migrate", "changepassword"),
)


class _CommandLine(ManagementUtility):
    """Django's own list would bury these among thirty that are for developers."""

    def main_help_text(self, commands_only: bool = False) -> str:
        if commands_only:
            return super().main_help_text(commands_only)
        lines = [f"  {name:18}{self.fetch_command(name).help.split('. ')[0]}" for name in _COMMANDS]
        listed = "\n".join(line.rstrip(".") for line in lines)
        return f"Usage: {self.prog_name} COMMAND [--help]\n\n{listed}"


def main() -> None:
    if sys.argv[1:] in (["--version"], ["version"]):
        print(version("syncdeck"))
        return
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    if isinstance(sys.stdout, TextIOWrapper):
        # Names and logs have characters that a terminal's encoding may lack.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _CommandLine(sys.argv).execute()
    except BrokenPipeError:
        # As under `| head`. An ordinary exit would try the pipe once more, and complain.
        os._exit(128 + signal.SIGPIPE)


if __name__ == "__main__":
    main()
