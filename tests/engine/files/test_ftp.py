"""The ftp plugins, on an SFTP and an FTP server."""

import asyncio

import asyncssh
import pytest

from engine.connectors.ftp import listing
from engine.errors import SyncError
from engine.plans import Mode
from engine.schema import Kind
from tests.support import remotes
from tests.support.files import columns_of, plugin, read, read_table, write, write_table
from tests.support.servers import PASSWORD
from tests.support.systems import connector

ONE = columns_of(v=Kind.TEXT)


@pytest.fixture(params=["sftp", "ftp"])
def served(request):
    return request.getfixturevalue(request.param)


def failure(system, **settings):
    with connector(system, **settings) as server, pytest.raises(SyncError) as caught:
        server.test()
    return caught.value


def test_raw_jobs(served):
    served.put("in/deep/b.csv", b"deep\n")
    target = {"path": f"{served.path}/in", "fileName": "a", "suffix": ".csv", "writeMode": "append"}
    write(plugin("ftpwriter", **served.credentials, **target), [("top",)])

    def found(path, **more):
        return read(
            plugin("ftpreader", **served.credentials, path=[served.path + path], **more)
        ).clean

    assert found("/in/*.csv") == [("top",)]
    assert found("/in") == [("top",), ("deep",)]
    with pytest.raises(SyncError, match="folders deep"):
        found("", maxTraversalLevel=1)


@pytest.mark.parametrize(
    ("setting", "value"),
    [("password", "wrong"), ("path", "/lacking"), ("path", "up"), ("port", "x")],
)
def test_a_wrong_setting_is_blamed(served, setting, value):
    error = failure(served, **{setting: value})
    assert (error.setting, error.transient) == (setting, False)
    assert PASSWORD not in str(error)


@pytest.mark.parametrize("kind", ["sftp", "ftp"])
def test_a_file_is_read_once_however_many_links_lead_to_it(request, kind):
    place = request.getfixturevalue(kind)
    place.put("days/monday/a.csv", b"v\n1\n")
    place.put("days/tuesday/a.csv", b"v\n2\n")
    days = place.on_disk / "days"
    (days / "latest").symlink_to("monday")
    (days / "monday/again").symlink_to(".")
    (days / "tuesday/b.csv").symlink_to("../latest/a.csv")
    if kind == "ftp":
        (days / "whole-path.csv").symlink_to(days / "tuesday/a.csv")
    assert sorted(read_table(place, "days").clean) == [("1",), ("2",)]


@pytest.mark.parametrize("offer", ["kex", "host_key"])
def test_an_sftp_server_with_only_old_algorithms_is_told_as_one(sftp, offer):
    key = asyncssh.generate_private_key("ssh-dss" if offer == "host_key" else "ssh-ed25519")
    old = {"kex_algs": ["diffie-hellman-group14-sha1"]} if offer == "kex" else {}

    async def try_it():
        async with asyncssh.listen("127.0.0.1", 0, server_host_keys=[key], **old) as server:
            return await asyncio.to_thread(failure, sftp, port=str(server.get_port()))

    error = asyncio.run(try_it())
    assert "no longer safe" in str(error)
    assert not error.transient


def test_a_name_cannot_carry_a_command(ftp):
    ftp.put("a.csv", b"v\n1\n")
    with pytest.raises(SyncError, match="line break"):
        read_table(ftp, f"x\r\nDELE {ftp.path}/a.csv")
    assert ftp.contents()


@pytest.mark.parametrize("kind", ["sftp", "ftp"])
def test_a_server_that_goes_away_fails_the_load_for_now(kind, sftp):
    server = remotes.served(kind)
    place = server.__enter__().fresh()
    target = plugin(
        "ftpwriter", **place.credentials, path=place.path, fileName="a", writeMode="append"
    )
    with pytest.raises(SyncError) as caught:
        write(target, [("a",)], before_commit=lambda: server.__exit__(None, None, None))
    assert caught.value.transient


def test_an_ftp_server_without_mlsd_in_active_mode():
    with remotes.served("ftp", "MLSD", "MLST") as server:
        place = server.fresh()
        place.put("sub/ a b.csv", b"v\nold\n")
        for value in "ab":
            write_table(
                place, "sub/ a b.csv", ONE, [(value,)], Mode.REPLACE, settings={"mode": "PORT"}
            )
        assert read_table(place, "sub/ a b.csv", mode="PORT").clean == [("b",)]
        assert len(place.contents()) == 1


@pytest.mark.parametrize(
    ("line", "listed"),
    [
        (
            "-rw-r--r--    1 0        0        12 Jan 31  2024 Jan 1 2020 a.csv",
            ("Jan 1 2020 a.csv", "file"),
        ),
        ("lrwxrwxrwx+ 1 etl etl 4 Feb  1 10:00 now -> 2024", ("now", "link")),
        ("01-31-24  10:00AM       <DIR>          my folder", ("my folder", "dir")),
        ("01-31-2024  22:00                 1234 12 a.csv", ("12 a.csv", "file")),
    ],
)
def test_the_listings_of_other_servers(line, listed):
    assert listing.parse_line(line)[:2] == listed


def test_a_changed_host_key_is_refused_until_it_is_named(sftp):
    with remotes.served("sftp") as first, connector(first) as server:
        server.test()
    with remotes.served("sftp", port=first.port) as second:
        error = failure(second)
        assert (error.setting, "has changed" in str(error)) == ("host_key", True)
        assert failure(second, host_key="SHA256:another").setting == "host_key"
        fingerprint = next(word for word in str(error).split() if word.startswith("SHA256:"))
        with connector(second, host_key=fingerprint.rstrip(",")) as server:
            assert server.test()


@pytest.mark.parametrize(("algorithm", "line_end"), [("ssh-ed25519", ""), ("ssh-rsa", "\r\n")])
def test_a_private_key_signs_in_however_it_was_pasted(sftp, algorithm, line_end):
    key = asyncssh.generate_private_key(algorithm)
    text = key.export_private_key().decode().replace("\n", line_end)
    sftp.home.with_name("authorized_keys").write_bytes(key.export_public_key())
    with connector(sftp, private_key=text, password="") as server:
        assert server.test()
    assert failure(sftp, private_key=text[:100]).setting == "private_key"
