from django.apps import AppConfig
from django.utils.translation import gettext

from engine.messages import translate_with


class SiteConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        translate_with(gettext)
