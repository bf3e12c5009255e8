"""The site as a whole: settings, URLs, who may use each, the Celery app and the launcher."""

# Imported here so that tasks bind to this app in every process.
from config.celery import app as celery_app

__all__ = ["celery_app"]
