"""The command line, which takes the arguments of DataX's datax.py."""

import argparse
import gc
import json
import os
import re
import shlex
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NoReturn
lazy import traceback
lazy from http.client import HTTPException
lazy from urllib.request import urlopen

from engine.datax.jobfile import MAX_JOB_BYTES, parse_job, refuse_large_job
from engine.errors import SyncError
from engine.events import worker
from engine.messages import edited
from engine.messages import gettext as _
from engine.report import emit, report_failure
from engine.signals import Signalled, heed_signals
lazy from engine import script
lazy from engine.pipeline import run
lazy from engine.plugins import job_template

# Arrow's allocator reads these as it loads. Left alone it keeps freed batches and takes huge pages,
# which doubles the peak memory.
for _option in ("PURGE_DELAY", "ARENA_EAGER_COMMIT", "ALLOW_THP"):
    os.environ.setdefault(f"MIMALLOC_{_option}", "0")
# Arrow would start a thread for an allocator that it does not use, which makes forking unsafe.
os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")

EXIT_FAILED = 1
EXIT_SIGNALLED = 143
EXIT_NOT_ONE_JOB = 255


def main() -> NoReturn:
    # The writer needs the interpreter briefly and often; while it waits, its server idles.
    sys.setswitchinterval(0.0002)
    # Imports make many objects and no garbage. The pipeline turns collection on again.
    gc.disable()
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    heed_signals()
    code = execute(sys.argv[1:])
    sys.stdout.flush()
    # After a failure a reading thread may still wait on its source, and is of no further use.
    os._exit(code)


def execute(argv: Sequence[str]) -> int:
    parser = _parser()
    arguments = parser.parse_intermixed_args(_attach_values(argv))
    if arguments.events is not None:
        worker.attach(arguments.events)
    try:
        if arguments.reader and arguments.writer:
            emit(json.dumps(job_template(arguments.reader, arguments.writer), indent=4))
            return 0
        if len(arguments.job) != 1:
            parser.print_help()
            return EXIT_NOT_ONE_JOB
        # DataX reads its variables from JVM properties, wherever they were given.
        jvm = re.findall(r"(?<!\S)-D(\w+)=(\S*)", " ".join(arguments.jvm))
        values = dict(jvm) | parse_parameters(" ".join(arguments.params))
        document = parse_job(_read(arguments.job[0]), values)
        if "script" in document:
            script.run(document)
            return 0

        stamp = time.strftime("%Y%m%d-%H%M%S")
        name = f"{Path(arguments.job[0]).stem}-rejected-{stamp}-{os.getpid()}.jsonl"
        run(document, None if worker.is_attached else arguments.rejects or Path(name))
    except SyncError as error:
        report_failure(
            edited(str(error), lambda text: " ".join(text.splitlines())), transient=error.transient
        )
        return EXIT_FAILED
    except Signalled:
        report_failure(_("It was stopped by a signal."))
        return EXIT_SIGNALLED
    except Exception as error:
        emit(traceback.format_exc())
        cause = _(
            "The engine met an unexpected {kind}: {error}", kind=type(error).__name__, error=error
        )
        report_failure(cause)
        return EXIT_FAILED
    return 0


def parse_parameters(text: str) -> dict[str, str]:
    """Read "-Dk=v -Dday='2020-09-01 00:00:00'". Quotes group as in a shell; nothing runs."""
    values = {}
    for item in re.findall(r"""(?:'[^']*'(?!\w)|"[^"]*"(?!\w)|(?!\s+-D).)+""", text.strip(), re.S):
        if not item.strip():
            continue
        match = re.fullmatch(r"\s*-D([\w.]+)=(.*)", item, re.S)
        if not match:
            raise SyncError(_('Write parameters as -p "-Dname=value -Dother=value".'))
        values[match[1]] = _unquote(match[2])
    return values


def _unquote(value: str) -> str:
    # DataX's shell would remove one level of quoting. What it would break on is taken as typed.
    try:
        words = shlex.split(value)
    except ValueError:
        return value
    return words[0] if len(words) == 1 else value


def _attach_values(argv: Sequence[str]) -> list[str]:
    """Join -p and -j to their values, which start with a dash and would pass for options."""
    long_names = {"-p": "--params", "--params": "--params", "-j": "--jvm", "--jvm": "--jvm"}
    words = iter(argv)
    return [f"{long_names[w]}={next(words, '')}" if w in long_names else w for w in words]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="syncdeck-engine", description="Run a DataX job without Java."
    )
    parser.add_argument("job", nargs="*", help="the path or http(s) URL of a job's JSON")
    parser.add_argument(
        "-p", "--params", action="append", default=[], help='variables: "-Dname=value …"'
    )
    parser.add_argument("-r", "--reader", help="with -w, print a job template")
    parser.add_argument("-w", "--writer", help="with -r, print a job template")
    parser.add_argument(
        "--rejects", type=Path, help="where to save rejected rows (default: a new file here)"
    )
    # The descriptor of a socket, for the worker alone; see engine.events.
    parser.add_argument("--events", type=int, help=argparse.SUPPRESS)
    ignored = parser.add_argument_group("accepted for DataX's sake, and ignored")
    ignored.add_argument("-j", "--jvm", action="append", default=[])
    ignored.add_argument("-m", "--mode")
    ignored.add_argument("--jobid")
    ignored.add_argument("--loglevel")
    ignored.add_argument("-d", "--debug", action="store_true")
    return parser


def _read(location: str) -> str:
    try:
        is_url = re.match(r"https?://", location)
        data = _download(location) if is_url else _start_of(Path(location).open("rb"))  # noqa: SIM115
        refuse_large_job(len(data))
        return data.decode()
    except OSError as error:
        raise SyncError(_("The job cannot be read: {error}.", error=error)) from None
    except UnicodeDecodeError:
        raise SyncError(_("The job file is not UTF-8 text; save it as UTF-8.")) from None


def _download(url: str) -> bytes:
    # urllib would take them for a part of the host's name, and tell them to the name server.
    if re.match(r"https?://[^/]*@", url):
        raise SyncError(_("The job's URL cannot have a user name or a password."))
    try:
        return _start_of(urlopen(url, timeout=30))
    except HTTPException, ValueError:
        # Their messages quote the URL, which may hold a token.
        raise SyncError(_("The job's URL is malformed, or no web server answers there.")) from None


def _start_of(stream: BinaryIO) -> bytes:
    with stream:
        return stream.read(MAX_JOB_BYTES + 1)
