"""HDFS as a store."""

import errno
import os
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from posixpath import basename
from typing import Any

from engine.connectors import needs_extra
from engine.connectors.files import remote
from engine.connectors.files.remote import Entry, RemoteFolders
from engine.connectors.files.streams import Chunks, windows
from engine.datax.options import Options
from engine.errors import SyncError
from engine.messages import gettext as _

KEYS = (
    *("defaultFS", "hadoopConfig", "hdfsUsername"),
    *("haveKerberos", "kerberosPrincipal", "kerberosKeytabFilePath"),
)
URL = r"(?:hdfs|viewfs)://[\w.-]+(?::\d{1,5})?"
_USER = "HADOOP_USER_NAME"
_environment = threading.Lock()


class HdfsStore(RemoteFolders):
    def __init__(self, options: Options) -> None:
        super().__init__(options.text("root"))
        self._options = options
        self.url = options.text("defaultFS").strip().rstrip("/")
        self._client: Any = None

    def close(self) -> None:
        self._client = None

    def _resolve(self, path: str) -> str:
        if "://" in path.removeprefix(self.url):
            raise SyncError(_("{path} is not on {url}.", path=path, url=self.url))
        return super()._resolve(path.removeprefix(self.url))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise FileNotFoundError(_("there is no such file or folder")) from None
        except RuntimeError as error:
            raise self._explained(str(error)) from None
        except OSError as error:
            if type(error) is not OSError:
                raise
            raise self._explained(str(error)) from None

    def _explained(self, text: str) -> Exception:
        # After the first line comes the server's Java stack.
        line = re.split(r"\n|\\n", text)[0]
        if denial := re.search(r"Permission denied: [^\\]*?inode=", line):
            return OSError(errno.EACCES, denial[0].removesuffix(", inode="))
        if re.search("GSSAPI|SASL|Kerberos|SIMPLE authentication", line, re.IGNORECASE):
            return SyncError(
                _("{url} refused to sign the job in: {line}", url=self.url, line=line),
                setting="principal",
            )
        if "No NameNode hosts" in line:
            message = _(
                "{url} has no port, and the Hadoop settings do not name its nodes.", url=self.url
            )
            return SyncError(message, setting="name_node")
        if re.search(r"os error|Standby|lookup|RetriableException|SafeMode", line):
            return remote.unreachable(self.url, OSError(line), "name_node")
        return OSError(line)

    @property
    def _hdfs(self) -> Any:
        if client := self._client:
            return client
        with _environment:
            self._client = client = self._client or _connect(self.url, self._options)
        return client

    def _stat(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError):
            found = self._hdfs.get_file_info(path)
            return Entry(found.isdir, found.length)
        return None

    def _list(self, folder: str) -> list[tuple[str, bool]]:
        return [(basename(each.path), each.isdir) for each in self._hdfs.list_status(folder)]

    def _download(self, path: str, entry: Entry, offset: int) -> Chunks:
        file = self._hdfs.read(path)
        if len(file) != entry.size:
            raise ConnectionError(_("it changed while it was read"))
        for start, length in windows(offset, entry.size):
            yield file.read_range(start, length)

    @contextmanager
    def _upload(self, path: str) -> Iterator[Callable[[bytes], object]]:
        with self._hdfs.create(path) as file:
            yield file.write

    def _rename(self, path: str, target: str) -> None:
        self._hdfs.rename(path, target, overwrite=True)

    def _delete(self, path: str) -> None:
        self._hdfs.delete(path)

    def _make_folder(self, folder: str) -> None:
        # As open as its parent, so that Hive can go on to write in a new partition.
        parent = self._hdfs.get_file_info(folder.rpartition("/")[0] or "/")
        self._hdfs.mkdirs(folder, parent.permission | 0o700)

    def _delete_folder(self, folder: str) -> None:
        self._hdfs.delete(folder)


def _connect(url: str, options: Options) -> Any:
    with needs_extra("hdfs"):
        from hdfs_native import Client  # noqa: PLC0415
    if not re.fullmatch(URL, url):
        message = _("Write the name node like hdfs://namenode:8020, not {url}.", url=repr(url))
        raise SyncError(message, setting="name_node")
    given = options.block("hadoopConfig")
    config, kerberos = {key: given.text(key) for key in given.values}, {}
    if not any(key.startswith("dfs.ha.") for key in config):
        # Otherwise the driver waits some minutes for a standby that there is not.
        config.setdefault("dfs.client.failover.max.attempts", "0")
    if options.flag("haveKerberos"):
        config["hadoop.security.authentication"] = "kerberos"
        kerberos = {
            "kerberos_principal": options.text("kerberosPrincipal") or None,
            "kerberos_keytab": options.text("kerberosKeytabFilePath") or None,
        }
    with _user(options.text("hdfsUsername")):
        client = Client(url, config, **kerberos)
        _greet(client, url)
    return client


def _greet(client: Any, url: str) -> None:
    """In a thread, since the driver would wait for ever on a server that says nothing."""
    greeting: Future[object] = Future()

    def ask() -> None:
        try:
            greeting.set_result(client.get_file_info("/"))
        except Exception as error:
            greeting.set_exception(error)

    threading.Thread(target=ask, daemon=True).start()
    if not wait([greeting], 2 * remote.CONNECT_SECONDS).done:
        raise remote.unreachable(url, TimeoutError(_("it does not answer")), "name_node")
    greeting.result()


@contextmanager
def _user(name: str) -> Iterator[None]:
    """The driver takes its user from the environment alone, when it connects."""
    before = os.environ.get(_USER)
    if name:
        os.environ[_USER] = name
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_USER, None)
        else:
            os.environ[_USER] = before
