"""An FTP server as a store."""

import errno
import ftplib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from posixpath import join, normpath

from engine.connectors.files import remote
from engine.connectors.files.remote import Entry, Pool, RemoteFolders
from engine.connectors.files.store import file_errors
from engine.connectors.files.streams import Chunks
from engine.connectors.ftp.listing import links_in, parse_line
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _

_CHUNK_BYTES = 1 << 20
# As in Linux. A longer chain is a loop, which fails when it is read.
_MOST_LINKS = 40


class FtpStore(RemoteFolders):
    # Windows servers refuse to rename over a file.
    overwrites = False

    def __init__(self, options: Options) -> None:
        super().__init__(options.text("root"))
        self._options = options
        self._passive = options.choice("connectPattern", ("PASV", "PORT"), "PASV") == "PASV"
        self._pool = Pool(self._connect, ftplib.FTP.close)
        self._links: dict[str, dict[str, str]] = {}

    def close(self) -> None:
        self._pool.close()

    def identify(self, path: str) -> str:
        """FTP has no command that follows a link, but its listings say where each one leads."""
        real, parts, followed = "/", self.locate(path).split("/"), 0
        with file_errors("read", path), self._errors():
            while parts:
                name = parts.pop(0)
                target = self._links_in(real).get(name)
                if target and (followed := followed + 1) <= _MOST_LINKS:
                    parts[:0] = self._as_seen(target, join(real, name)).split("/")
                    real = "/" if target.startswith("/") else real
                else:
                    real = normpath(join(real, name))
        return real

    def _links_in(self, folder: str) -> dict[str, str]:
        if folder not in self._links:
            self._links[folder] = {}
            # A folder above the datasource's may be closed to listing.
            with suppress(ftplib.error_perm), self._pool.borrow() as link:
                link.voidcmd(f"CWD {folder}")
                self._links[folder] = links_in(_list_lines(link))
        return self._links[folder]

    def _as_seen(self, target: str, path: str) -> str:
        """A server that shows a folder as its root still gives a link's whole path on its disk."""
        if not target.startswith("/") or not (unique := self._unique(path)):
            return target
        tails = (target[slash.start() :] for slash in re.finditer("/", target))
        return next((tail for tail in tails if self._unique(tail) == unique), target)

    def _unique(self, path: str) -> str:
        """The server's name for the file behind a path, as in RFC 3659; empty if it has none."""
        with self._pool.borrow() as link:
            found = re.search(r"[ ;]unique=([^;]+);", _ask(link, f"MLST {path}"), re.IGNORECASE)
        return found[1] if found else ""

    def _connect(self) -> ftplib.FTP:
        options = self._options
        host, port = options.text("host").strip(), options.integer("port", 21, 1)
        link = ftplib.FTP(timeout=remote.CONNECT_SECONDS)
        try:
            link.connect(host, port)
            link.login(options.text("username"), options.text("password"))
            # Servers that use UTF-8 anyway do not know this command.
            _ask(link, "OPTS UTF8 ON")
            link.voidcmd("TYPE I")
        except (ftplib.Error, OSError, EOFError, ValueError) as error:
            link.close()
            if isinstance(error, ftplib.error_perm):
                message = _(
                    "{host}:{port} refused the user name or password: {error}",
                    host=host,
                    port=port,
                    error=error,
                )
                raise SyncError(message, setting="password") from None
            raise remote.unreachable(f"{host}:{port}", error) from None
        assert link.sock
        link.timeout = options.integer("timeout", 60_000, 1) / 1000
        link.sock.settimeout(link.timeout)
        link.set_pasv(self._passive)
        return link

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except ftplib.error_perm as error:
            raise OSError(errno.EACCES, _("the server answered {error}", error=error)) from None
        except (ftplib.Error, EOFError) as error:
            cause = (
                _("the server answered {error}", error=error)
                if error.args
                else _("the server hung up")
            )
            raise ConnectionError(cause) from None
        except UnicodeError:
            raise OSError(_("the server has a name that is not UTF-8")) from None

    def _stat(self, path: str) -> Entry | None:
        with self._pool.borrow() as link:
            if _ask(link, f"CWD {path}"):
                return Entry(True)
            size = _ask(link, f"SIZE {path}")
        return Entry(False, int(size[3:])) if size else None

    def _list(self, folder: str) -> list[tuple[str, bool]]:
        with self._pool.borrow() as link:
            if not _ask(link, f"CWD {folder}"):
                raise FileNotFoundError(_("there is no such folder, or it is closed"))
            if "MLST" in _ask(link, "FEAT").upper():
                types = {name: facts.get("type", "").lower() for name, facts in link.mlsd()}
                link.voidcmd("TYPE I")
            else:
                # vsftpd has no listing for programs.
                types = {each.name: each.type for each in map(parse_line, _list_lines(link))}
        return [
            (name, kind == "dir" or (kind != "file" and self.is_folder(f"{folder}/{name}")))
            for name, kind in types.items()
            if kind not in ("cdir", "pdir")
        ]

    def _download(self, path: str, entry: Entry, offset: int) -> Chunks:  # noqa: ARG002
        with self._pool.borrow() as link:
            with link.transfercmd(f"RETR {path}", offset or None) as data:
                while chunk := data.recv(_CHUNK_BYTES):
                    yield chunk
            link.voidresp()

    @contextmanager
    def _upload(self, path: str) -> Iterator[Callable[[bytes], object]]:
        with self._pool.borrow() as link:
            with link.transfercmd(f"STOR {path}") as data:
                yield data.sendall
            link.voidresp()

    def _rename(self, path: str, target: str) -> None:
        with self._pool.borrow() as link:
            link.rename(path, target)

    def _delete(self, path: str) -> None:
        # A missing file and a protected one get the same answer.
        if self._stat(path):
            self._order(f"DELE {path}")

    def _make_folder(self, folder: str) -> None:
        self._order(f"MKD {folder}")

    def _delete_folder(self, folder: str) -> None:
        # Windows keeps a folder that a session stands in.
        self._order("CWD /", f"RMD {folder}")

    def _order(self, *commands: str) -> None:
        with self._pool.borrow() as link:
            for command in commands:
                link.voidcmd(command)


def _ask(link: ftplib.FTP, command: str) -> str:
    """The server's answer, or nothing if that is no."""
    try:
        return link.sendcmd(command)
    except ftplib.error_perm:
        return ""


def _list_lines(link: ftplib.FTP) -> list[str]:
    lines: list[str] = []
    # vsftpd shows hidden names only when asked.
    link.retrlines("LIST -a", lines.append)
    link.voidcmd("TYPE I")
    return [line for line in lines if not line.startswith("total ")]
