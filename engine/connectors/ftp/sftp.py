"""An SFTP server as a store."""

import io
import re
import socket
import stat
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

lazy import paramiko
lazy from paramiko import SFTPClient

from engine.connectors import needs_extra
from engine.connectors.files import remote
from engine.connectors.files.remote import Entry, Pool, RemoteFolders
from engine.connectors.files.store import file_errors
from engine.connectors.files.streams import Chunks, windows
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _
from engine.signals import Signalled
lazy from engine.connectors.ftp import hostkeys

_KEEPALIVE_SECONDS = 30
_WINDOW_BYTES = 16 << 20


class SftpStore(RemoteFolders):
    # Only OpenSSH's extension of the protocol renames over a file.
    overwrites = False

    def __init__(self, options: Options) -> None:
        super().__init__(options.text("root"))
        self._options = options
        self._client: Any = None
        self._lock = threading.Lock()
        self._has_links = False
        self._pool: Pool[Any] = Pool(self._new_channel, _end_channel)

    def close(self) -> None:
        self._pool.close()
        if self._client:
            self._client.close()

    def identify(self, path: str) -> str:
        # Asking costs a round trip for each file, and most folders have no links.
        if not self._has_links:
            return self.locate(path)
        with file_errors("read", path), self._errors(), self._pool.borrow() as link:
            return str(link.normalize(self.locate(path)))

    def _new_channel(self) -> Any:
        with self._lock:
            transport = self._client and self._client.get_transport()
            if not (transport and transport.is_active()):
                self._client = _connect(self._options)
                transport = self._client.get_transport()
                transport.set_keepalive(_KEEPALIVE_SECONDS)
        link: Any = SFTPClient.from_transport(transport, window_size=_WINDOW_BYTES)
        link.get_channel().settimeout(_timeout(self._options))
        return link

    @contextmanager
    def _errors(self) -> Iterator[None]:
        with needs_extra("sftp"):
            from paramiko import SFTPError, SSHException  # noqa: PLC0415
        try:
            yield
        except Signalled:
            # It may have torn a packet, after which the server understands nothing more.
            if self._client:
                self._client.close()
            self._pool.close()
            raise
        except (SSHException, SFTPError, EOFError) as error:
            raise ConnectionError(str(error) or _("the server hung up")) from None
        except UnicodeError:
            raise OSError(_("the server has a name that is not UTF-8")) from None
        except OSError as error:
            if isinstance(error, TimeoutError) or str(error) == "Socket is closed":
                raise ConnectionError(_("the server stopped answering")) from None
            raise

    def _stat(self, path: str) -> Entry | None:
        with self._pool.borrow() as link, suppress(FileNotFoundError):
            found = link.stat(path)
            return Entry(stat.S_ISDIR(found.st_mode), found.st_size)
        return None

    def _list(self, folder: str) -> list[tuple[str, bool]]:
        with self._pool.borrow() as link:
            modes = {each.filename: each.st_mode for each in link.listdir_attr(folder)}
        self._has_links |= any(map(stat.S_ISLNK, modes.values()))
        return [
            (name, self.is_folder(f"{folder}/{name}") if stat.S_ISLNK(mode) else stat.S_ISDIR(mode))
            for name, mode in modes.items()
        ]

    def _download(self, path: str, entry: Entry, offset: int) -> Chunks:
        # Between two windows nothing is under way, so the channel can serve again.
        with self._pool.borrow() as link, link.open(path, "rb") as file, suppress(GeneratorExit):
            for start, length in windows(offset, entry.size):
                step = file.MAX_REQUEST_SIZE
                starts = range(start, start + length, step)
                pieces = [(at, min(step, start + length - at)) for at in starts]
                if len(data := b"".join(file.readv(pieces))) < length:
                    raise ConnectionError(_("it became shorter while it was read"))
                yield data

    @contextmanager
    def _upload(self, path: str) -> Iterator[Callable[[bytes], object]]:
        with self._pool.borrow() as link, link.open(path, "wb") as file:
            file.set_pipelined()
            yield lambda data: file.write(memoryview(data))

    def _rename(self, path: str, target: str) -> None:
        with self._pool.borrow() as link:
            link.rename(path, target)

    def _delete(self, path: str) -> None:
        with self._pool.borrow() as link:
            link.remove(path)

    def _make_folder(self, folder: str) -> None:
        with self._pool.borrow() as link:
            link.mkdir(folder)

    def _delete_folder(self, folder: str) -> None:
        with self._pool.borrow() as link:
            link.rmdir(folder)


def _timeout(options: Options) -> float:
    return options.integer("timeout", 60_000, 1) / 1000


def _end_channel(link: Any) -> None:
    with suppress(OSError, EOFError):
        link.close()


def _connect(options: Options) -> Any:
    host, port = options.text("host").strip(), options.integer("port", 22, 1)
    address, client = f"{host}:{port}", paramiko.SSHClient()
    hostkeys.HostKeys(client, options.text("hostKey"))
    key = _private_key(options.text("privateKey"), options.text("password"))
    try:
        line = socket.create_connection((host, port), remote.CONNECT_SECONDS)
        # Otherwise each small request would wait for the acknowledgement of the one before.
        line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.connect(
            host,
            port,
            options.text("username"),
            # Beside a key it is that key's passphrase, and no business of the server's.
            None if key else options.text("password"),
            key,
            sock=line,
            banner_timeout=remote.CONNECT_SECONDS,
            channel_timeout=_timeout(options),
            # The keys of the account that runs Syncdeck are not the job's to use.
            allow_agent=False,
            look_for_keys=False,
        )
    except BaseException as error:
        client.close()
        if isinstance(error, paramiko.BadHostKeyException):
            raise hostkeys.changed(address, error.key) from None
        if isinstance(error, paramiko.AuthenticationException):
            if key:
                message = _("{address} refused the user name or key.", address=address)
                raise SyncError(message, setting="private_key") from None
            message = _("{address} refused the user name or password.", address=address)
            raise SyncError(message, setting="password") from None
        if isinstance(error, paramiko.IncompatiblePeer):
            message = _(
                "{address} offers only SSH algorithms that are no longer safe, such as ssh-rsa or "
                "a key exchange with SHA-1 ({detail}). Enable newer ones there, or upgrade it.",
                address=address,
                detail=error,
            )
            raise SyncError(message, setting="host") from None
        if isinstance(error, OSError | EOFError | UnicodeError | paramiko.SSHException):
            raise remote.unreachable(address, error) from None
        raise
    return client


def _private_key(text: str, passphrase: str) -> Any:
    if not text.strip():
        return None
    # A password field drops the line breaks of what is pasted into it.
    armoured = re.fullmatch(r"\s*(-----BEGIN[A-Z ]+-----)([^-]+)(-----END[A-Z ]+-----)\s*", text)
    if armoured:
        text = "\n".join([armoured[1], *armoured[2].split(), armoured[3], ""])
    for kind in (paramiko.Ed25519Key, paramiko.RSAKey, paramiko.ECDSAKey):
        with suppress(paramiko.SSHException, ValueError, IndexError):
            return kind.from_private_key(io.StringIO(text), passphrase or None)
    raise SyncError(
        _(
            "The private key cannot be read. Give the whole text of an OpenSSH key, and its "
            "passphrase as the password."
        ),
        setting="private_key",
    )
