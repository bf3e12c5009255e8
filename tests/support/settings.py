"""Settings for pytest and mypy, which must leave the user's own Syncdeck alone."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="syncdeck-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in ("DATABASE_URL", "REDIS_URL", "SYNCDECK_FILE_ROOTS"):
    os.environ.pop(_name, None)
os.environ["SYNCDECK_HOME"] = _home
if os.environ.get("SYNCDECK_TEST_METADATA") == "postgresql":
    # A fixture starts the server, and fills in its port and its account.
    os.environ["DATABASE_URL"] = "postgresql://127.0.0.1:1/postgres"

from config.settings import *  # noqa: E402, F403

DATAX_HOME = ""
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# On disk, because a run's heartbeat has a thread and a connection of its own.
if not os.environ.pop("DATABASE_URL", None):
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}  # noqa: F405
# Static files are found when asked for; each test's client would otherwise list 1,500 of them.
WHITENOISE_AUTOREFRESH = True
