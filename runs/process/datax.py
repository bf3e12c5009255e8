"""The command that starts DataX. Its own launcher is Python 2 in releases before November 2021."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from django.conf import settings

from engine.errors import SyncError
from engine.messages import gettext as _

_DEFAULT_MEMORY = 1024
# Groovy and the plugins' libraries reach into these by reflection, which Java 17 forbids.
_OPENED = (
    *("lang", "lang.reflect", "lang.invoke", "util", "util.concurrent", "util.regex"),
    *("io", "math", "net", "nio", "text"),
)


def datax_home() -> Path:
    """Raises if this machine has no DataX."""
    home = Path(settings.DATAX_HOME).expanduser().resolve()
    if not settings.DATAX_HOME or not any(home.glob("lib/datax-core*.jar")):
        message = _(
            "This worker has no DataX: set DATAX_HOME to the folder that holds its lib and "
            "plugin folders, or choose the built-in engine."
        )
        raise SyncError(message)
    return home


def java() -> str:
    """The program in JAVA_HOME, or else on PATH. Raises if there is none."""
    home = os.environ.get("JAVA_HOME")
    found = (home and shutil.which(Path(home, "bin", "java"))) or shutil.which("java")
    if not found:
        raise SyncError(
            _("DataX needs Java. Install Java 8 or later, and set JAVA_HOME or put it on PATH.")
        )
    return found


def datax_command(jvm_memory: int | None) -> list[str]:
    """All of it but the job's path, which comes last."""
    home, program, memory = datax_home(), java(), jvm_memory or _DEFAULT_MEMORY
    options = [
        f"-Xms{memory}m",
        f"-Xmx{memory}m",
        # A heap dump would hold the passwords.
        "-XX:-HeapDumpOnOutOfMemoryError",
        # Its log is read in Chinese, which it speaks by itself only once it has read the job.
        *("-Duser.language=zh", "-Duser.country=CN"),
        # Java 8 does not know the options that follow, and needs none of them.
        "-XX:+IgnoreUnrecognizedVMOptions",
        *(f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in _OPENED),
    ]
    logs = f"-Dlogback.configurationFile={Path(__file__).with_name('logback.xml')}"
    if any(home.glob("plugin/*/*/deps-pom.xml")):
        # The lite release comes without its libraries, and only its launcher can fetch them.
        launcher = [sys.executable, str(home / "bin" / "datax.py")]
        return [*launcher, f"--jvm={' '.join(options)}", f"--params={shlex.quote(logs)}"]
    return [
        program,
        *options,
        logs,
        "-Dlogback.statusListenerClass=ch.qos.logback.core.status.NopStatusListener",
        "-Dfile.encoding=UTF-8",
        # From Java 19 on, the console no longer follows file.encoding.
        "-Dstdout.encoding=UTF-8",
        "-Dstderr.encoding=UTF-8",
        "-Djava.security.egd=file:///dev/urandom",
        f"-Ddatax.home={home}",
        *("-classpath", str(home / "lib" / "*"), "com.alibaba.datax.core.Engine"),
        *("-mode", "standalone", "-jobid", "-1", "-job"),
    ]
