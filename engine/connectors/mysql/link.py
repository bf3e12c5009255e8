"""A PyMySQL connection with the three things that bulk copying needs and PyMySQL lacks.

They are built on its packet layer: describing a query without running it, handing over a result's
rows unparsed, and answering LOAD DATA LOCAL from memory.
"""

import socket
import ssl
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pymysql
from pymysql.constants import COMMAND, CR
from pymysql.protocol import FieldDescriptorPacket, MysqlPacket, OKPacketWrapper

from engine.messages import gettext as _

_HEADER = 4
_LONGEST_PACKET = 0xFFFFFF
# Below the smallest max_allowed_packet that servers ship with.
_FILE_PACKET = 1 << 19
_RECEIVE_BYTES = 1 << 18
_EOF, _ERROR = 0xFE, 0xFF
_EOF_LENGTH = 5
_LOST = (CR.CR_SERVER_LOST, "Lost connection")


class Link(pymysql.Connection):
    _sock: socket.socket | None
    _rfile: Any
    _execute_command: Any
    _read_packet: Any

    def _create_ssl_ctx(self, options: Any) -> ssl.SSLContext:
        if isinstance(options, ssl.SSLContext):
            return options
        # TLS that is merely preferred checks nothing, and loading the system's roots takes 20 ms.
        return unverified_context()

    def query(self, sql: Any, unbuffered: bool = False) -> int:
        try:
            return super().query(sql, unbuffered)
        except RuntimeError:
            # This is how PyMySQL declines, with the server still waiting for the file.
            self.interrupt()
            raise pymysql.NotSupportedError(
                0, _("it wants a local file, which is never sent")
            ) from None

    def wait_without_limit(self) -> None:
        """The handshake had a time limit; a query may take as long as it needs."""
        self._read_timeout = None

    def interrupt(self) -> None:
        if (link := self._sock) is not None:
            with suppress(OSError):
                socket.socket.shutdown(link, socket.SHUT_RDWR)

    def describe(self, query: str) -> list[FieldDescriptorPacket]:
        self._execute_command(COMMAND.COM_STMT_PREPARE, query)
        statement, columns, parameters = self._read_packet().read_struct("<xIHH")
        self._read_fields(parameters)
        fields = self._read_fields(columns)
        self._execute_command(COMMAND.COM_STMT_CLOSE, struct.pack("<I", statement))
        return fields

    def raw_rows(self, query: str, width: int, size: int) -> Iterator[tuple[bytearray, list[int]]]:
        """Blocks of about `size` bytes, each with the places at which its rows start."""
        self._execute_command(COMMAND.COM_QUERY, query)
        if len(self._read_fields(self._read_packet().read_length_encoded_integer())) != width:
            raise pymysql.ProgrammingError(0, _("The query's columns changed while it ran"))
        header = struct.Struct("<I").unpack_from
        block, starts, position = bytearray(), list[int](), 0
        while True:
            note, last_header, length = starts.append, len(block) - _HEADER, 0
            # The one step that is taken for each row, so it does as little as it can.
            while position <= last_header:
                length = header(block, position)[0] & _LONGEST_PACKET
                if length == _LONGEST_PACKET:
                    break
                position += _HEADER
                note(position)
                position += length
            if position > len(block):
                position = starts.pop() - _HEADER
            ended = bool(starts) and self._ends_result(block, starts[-1], position)
            if ended:
                starts.pop()
            if starts and (ended or position >= size or length == _LONGEST_PACKET):
                yield block, starts
                block, starts, position = block[position:], [], 0
            if ended:
                return
            if length == _LONGEST_PACKET:
                row, block = self._long_row(block)
                yield row, [0]
            else:
                block += self._receive(_RECEIVE_BYTES)

    def load_local(self, statement: str, data: memoryview) -> OKPacketWrapper:
        """Run LOAD DATA LOCAL on `data`, whichever file the server asks for."""
        self._execute_command(COMMAND.COM_QUERY, statement)
        if not self._read_packet().is_load_local_packet():
            raise pymysql.InternalError(0, _("The server did not ask for the rows"))
        for start in range(0, len(data), _FILE_PACKET):
            self.write_packet(data[start : start + _FILE_PACKET])
        self.write_packet(b"")
        return OKPacketWrapper(self._read_packet())

    def _read_fields(self, count: int) -> list[FieldDescriptorPacket]:
        fields = [self._read_packet(FieldDescriptorPacket) for _field in range(count)]
        if fields:
            self._read_packet()  # the end of the list
        return fields

    def _receive(self, most: int) -> bytes:
        try:
            data: bytes = self._rfile.read1(most)
        except OSError:
            data = b""
        if not data:
            raise pymysql.OperationalError(*_LOST)
        return data

    def _ends_result(self, block: bytearray, start: int, end: int) -> bool:
        # No row starts with either byte, except one far longer than these packets are.
        if block[start] == _ERROR:
            MysqlPacket(bytes(block[start:end]), self.encoding).raise_for_error()
        return block[start] == _EOF and end - start == _EOF_LENGTH

    def _long_row(self, data: bytearray) -> tuple[bytearray, bytearray]:
        """A row of 16 MiB or more comes in several packets. Gives it, and what follows it."""
        row = bytearray()
        length = _LONGEST_PACKET
        while length == _LONGEST_PACKET:
            while len(data) < _HEADER or len(data) < _HEADER + int.from_bytes(data[:3], "little"):
                data += self._receive(_RECEIVE_BYTES)
            length = int.from_bytes(data[:3], "little")
            row += data[_HEADER : _HEADER + length]
            del data[: _HEADER + length]
        return row, data


def unverified_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context
