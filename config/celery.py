"""The Celery app. `manage.py worker` starts a worker of it."""

import os
import sys

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

# Celery puts the current folder first on the path, where a stray secrets.py would be imported.
_path = sys.path.copy()
app = Celery("syncdeck")
sys.path[:] = _path
app.config_from_object("django.conf:settings", namespace="CELERY")
# It touches only tasks that acknowledge late, and none does. Unset, it warns at each reconnection.
app.conf.worker_cancel_long_running_tasks_on_connection_loss = True
app.autodiscover_tasks()
