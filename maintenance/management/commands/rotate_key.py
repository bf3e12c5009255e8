from typing import Any

from django.core.management import CommandError

from maintenance.key_rotation import IN_USE, in_words, rotate_key
from teams.commands import SiteCommand


class Command(SiteCommand):
    help = "Encrypt every secret with a new key."

    def handle(self, *_args: str, **_options: Any) -> None:
        count, lost = rotate_key()
        done = f"Secrets now under the new key: {count}."
        if not lost:
            self.stdout.write(f"{done} The old key is needed no more.")
            return
        left = f"{done} Neither key opens the others: {in_words(lost)}."
        if not count or not lost.keys().isdisjoint(IN_USE):
            raise CommandError(
                f"{left} Keep the key that encrypted them, give it exactly in "
                "SYNCDECK_OLD_ENCRYPTION_KEY, and run this again."
            )
        self.stdout.write(f"{left} No job or datasource uses them now.")
