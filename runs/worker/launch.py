"""One subprocess of either engine, from its private job file to its exit code."""

import os
import select
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from engine.errors import SyncError
from engine.jobfile import dump_job
from engine.report import READY_TO_COMMIT
from runs.worker.forking import Forked, ForkServer
from runs.worker.group import ProcessGroup

Process = subprocess.Popen[bytes] | Forked

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 3
_LONGEST_LINE = 64 << 20
# Only these reach the subprocess: a raw job can run code, and must not be handed Syncdeck's keys.
_INHERITED = (
    *("PATH", "HOME", "USER", "LANG", "LC_", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "SSL_CERT_"),
    *("JAVA_", "HADOOP_", "KRB5", "ORACLE_HOME", "TNS_ADMIN", "NLS_LANG"),
)


def builtin_command() -> list[str]:
    return [sys.executable, "-m", "engine"]


def datax_script() -> Path:
    """Raises if this machine has no DataX."""
    script = Path(settings.DATAX_HOME).expanduser().resolve() / "bin" / "datax.py"
    if not settings.DATAX_HOME or not script.is_file():
        message = _(
            "This worker has no DataX: set DATAX_HOME to the folder that holds bin/datax.py, "
            "or choose the built-in engine."
        )
        raise SyncError(message)
    return script


def datax_command(jvm_memory: int | None) -> list[str]:
    memory = f" -Xms{jvm_memory}m -Xmx{jvm_memory}m" if jvm_memory else ""
    # A heap dump would hold the passwords. Only --params comes after DataX's own log settings,
    # and it goes through a shell.
    logs = shlex.quote(f"-Dlogback.configurationFile={Path(__file__).with_name('logback.xml')}")
    options = [f"--jvm=-XX:-HeapDumpOnOutOfMemoryError{memory}", f"--params={logs}"]
    return [sys.executable, str(datax_script()), *options]


def launch(
    command: list[str] | ForkServer,
    job: Mapping[str, Any],
    on_line: Callable[[str], None],
    keep_going: Callable[[], bool],
    may_commit: Callable[[], bool],
) -> int:
    """Run the job to its end. `keep_going` is asked several times a second.

    The built-in engine commits only once `may_commit` has agreed.
    """

    def heed(line: str) -> None:
        if line.endswith(f" Engine - {READY_TO_COMMIT}") and may_commit():
            gate.touch()
        on_line(line)

    with ExitStack() as stack:
        try:
            folder = TemporaryDirectory(prefix="syncdeck-run-", ignore_cleanup_errors=True)
            path = Path(stack.enter_context(folder)) / "job.json"
            group = stack.enter_context(closing(ProcessGroup(path.parent)))
            path.touch(mode=0o600)
            gate = path.with_name("commit")
            core = {**job.get("core", {}), "commitGate": str(gate)}
            path.write_text(dump_job({**job, "core": core}))
            process: Process
            if isinstance(command, ForkServer):
                process = stack.enter_context(closing(command.fork(path, group, _environment())))
            else:
                output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
                place = {"cwd": path.parent, "env": _environment()}
                process = group.start([*command, str(path)], **output, **place)
        except OSError as error:
            # A full disk, or no memory for another process.
            message = _("The worker could not start the engine: %(reason)s.")
            raise SyncError(message % {"reason": error.strerror or error}, transient=True) from None
        return _follow(process, group, heed, keep_going)


def _follow(
    process: Process,
    group: ProcessGroup,
    on_line: Callable[[str], None],
    keep_going: Callable[[], bool],
) -> int:
    assert process.stdout
    pipe, unfinished, stopping_since = process.stdout.fileno(), bytearray(), None
    while True:
        if select.select([pipe], [], [], _POLL_SECONDS)[0]:
            if not (data := os.read(pipe, 1 << 16)):
                break
            unfinished += data
            if b"\n" in data or len(unfinished) > _LONGEST_LINE:
                *lines, unfinished = (
                    unfinished.split(b"\n") if b"\n" in data else [unfinished, bytearray()]
                )
                for line in lines:
                    on_line(line.decode(errors="replace").removesuffix("\r"))
        elif process.poll() is not None:
            # Something that it left behind holds the pipe open, and must not load on unseen.
            group.send(signal.SIGKILL)
        if not keep_going() and stopping_since is None:
            stopping_since = time.monotonic()
            group.send(signal.SIGTERM)
        if stopping_since and time.monotonic() - stopping_since > _GRACE_SECONDS:
            group.send(signal.SIGKILL)
    if unfinished:
        on_line(unfinished.decode(errors="replace"))
    return process.wait()


def _environment() -> dict[str, str]:
    inherited = {name: text for name, text in os.environ.items() if name.startswith(_INHERITED)}
    inherited["SYNCDECK_LANGUAGE"] = settings.LANGUAGE_CODE
    # Where SFTP's host keys are remembered.
    inherited["SYNCDECK_HOME"] = str(settings.SYNCDECK_HOME)
    python = {"PYTHONPATH": str(settings.BASE_DIR), "PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"}
    return inherited | python
