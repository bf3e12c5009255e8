from typing import Any

from common.commands import SiteCommand
from upkeep.resealing import rotate_key


class Command(SiteCommand):
    help = "Encrypt every secret with a new key."

    def handle(self, *_args: str, **_options: Any) -> None:
        count = rotate_key()
        self.stdout.write(f"Secrets now under the new key: {count}. The old key is needed no more.")
