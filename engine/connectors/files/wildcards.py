"""Which files a job's paths name. Each family of DataX's plugins has wildcards of its own."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join

from engine.connectors.files import names
from engine.connectors.files.publication import visible
from engine.connectors.files.store import Store
from engine.errors import SyncError
from engine.messages import gettext as _


@dataclass(frozen=True)
class Search:
    # Wildcards also stand for slashes, and ? for no character at all.
    crosses_folders: bool = False
    # A folder that a wildcard matches is read whole.
    enters_matches: bool = True
    # Hadoop's [a-z] and {one,other}.
    has_sets: bool = False
    skips: Callable[[str], bool] = lambda _: False
    deepest: int = 100

    def is_pattern(self, path: str) -> bool:
        return names.is_pattern(path) or (self.has_sets and bool(re.search(r"[\[{]", path)))

    def find(self, store: Store, patterns: Sequence[str]) -> list[str]:
        """Each file once."""
        found: dict[str, str] = {}
        for path in [path for pattern in patterns for path in self.matching(store, pattern)]:
            found.setdefault(store.identify(path), path)
        return list(found.values())

    def matching(self, store: Store, pattern: str) -> Iterator[str]:
        if store.is_file(pattern):
            if basename(pattern) in visible(store, dirname(pattern) or ".")[0]:
                yield pattern
        elif store.is_folder(pattern):
            yield from self._walk(store, pattern, ())
        elif self.has_sets and (choice := re.search(r"\{([^{}]*)\}", pattern)):
            for each in choice[1].split(","):
                yield from self.matching(store, pattern.replace(choice[0], each, 1))
        elif self.is_pattern(pattern):
            folder = dirname(re.split(r"[*?\[]" if self.has_sets else "[*?]", pattern)[0])
            rest, folder = pattern.removeprefix(folder).strip("/"), folder or "."
            if not store.is_folder(folder):
                return
            if not self.crosses_folders:
                yield from self._descend(store, folder, rest.split("/"))
                return
            expression = "".join({"*": ".*", "?": ".?"}.get(c) or re.escape(c) for c in rest)
            fits = re.compile(re.escape(join(folder, "")) + expression, re.DOTALL).fullmatch
            yield from filter(fits, self._walk(store, folder, ()))

    def _descend(self, store: Store, folder: str, parts: list[str]) -> Iterator[str]:
        wanted = parts[0].replace("[^", "[!") if self.has_sets else parts[0].replace("[", "[[]")
        files, folders = (
            [join(folder, name) for name in listed if fnmatchcase(name, wanted)]
            for listed in self._entries(store, folder)
        )
        if not parts[1:]:
            yield from files
        for each in folders:
            if parts[1:]:
                yield from self._descend(store, each, parts[1:])
            elif self.enters_matches:
                yield from self._walk(store, each, ())

    def _walk(self, store: Store, folder: str, above: tuple[str, ...]) -> Iterator[str]:
        # A link may lead back to a folder above.
        if (real := store.identify(folder)) in above:
            return
        if len(above) >= self.deepest:
            raise SyncError(
                _(
                    "{folder} lies more than {deepest} folders deep.",
                    folder=folder,
                    deepest=self.deepest,
                )
            )
        files, folders = self._entries(store, folder)
        yield from (join(folder, name) for name in files)
        for name in folders:
            yield from self._walk(store, join(folder, name), (*above, real))

    def _entries(self, store: Store, folder: str) -> tuple[list[str], list[str]]:
        files, folders = visible(store, folder)
        return [n for n in files if not self.skips(n)], [n for n in folders if not self.skips(n)]


ACROSS_FOLDERS = Search(crosses_folders=True)
HADOOP = Search(has_sets=True, skips=lambda name: name[0] == "_" or names.is_hidden(name))
# A datasource's: a subfolder is another schema.
TABLES = Search(enters_matches=False, skips=names.is_hidden)
