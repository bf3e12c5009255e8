"""A load changes a folder in one step or not at all, on every kind of file system."""

import os
import re
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Barrier

import pytest

from engine.connectors.files.local import LocalStore, scratch_folder
from engine.connectors.files.remote import Remote
from engine.datax.jobfile import dump_job
from engine.errors import SyncError
from engine.plans import Mode
from engine.schema import Kind, TableName
from tests.support import jobs
from tests.support.files import columns_of, plugin, read_table, table_writer, write, write_table
from tests.support.systems import connector

COLUMNS = columns_of(v=Kind.TEXT)
RECEIPT = "0123456789abcdef" * 2


def load(place, *values, mode=Mode.APPEND, name="t.csv", **plan):
    assert not write_table(place, name, COLUMNS, [(value,) for value in values], mode, **plan)


def values_in(place):
    return sorted(value for (value,) in read_table(place, "t.csv").clean)


def test_append_adds_and_replace_removes_only_the_tables_own_files(place):
    others = {"t.csv.bak": b"1", "t_2023.csv": b"2", "t__old.csv": b"3", "sub/t.csv": b"4"}
    for name, data in (others | {"t.csv": b"v\nperson\n"}).items():
        place.put(name, data)
    load(place, "a")
    load(place, "b")
    load(place)
    assert (values_in(place), len(place.contents())) == (["a", "b", "person"], 7)
    for value in "cd":
        load(place, value, mode=Mode.REPLACE)
        assert values_in(place) == [value]
    assert len(place.contents()) == 5
    assert others.items() < place.contents().items()


def test_of_replaces_at_one_moment_only_one_stays(place):
    together = Barrier(3, timeout=30)

    def replace(value):
        writer = table_writer(place, "t.csv", COLUMNS, Mode.REPLACE)
        write(writer, [(value,)], before_commit=together.wait)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(replace, "abc"))
    assert (len(values_in(place)), len(place.contents())) == (1, 1)


def test_a_replace_that_would_empty_the_table_needs_leave(place):
    load(place, "old")
    before = place.contents()
    with pytest.raises(SyncError, match="would leave it empty"):
        load(place, mode=Mode.REPLACE)
    assert place.contents() == before
    load(place, mode=Mode.REPLACE, allow_empty=True)
    assert values_in(place) == []


def test_a_failed_load_leaves_not_even_its_folder(place):
    def fail():
        raise SyncError("The source broke.")

    with pytest.raises(SyncError, match="broke"):
        write(table_writer(place, "new/deep/t.csv", COLUMNS), [("a",)], before_commit=fail)
    with connector(place) as files:
        assert (files.schemas(), place.contents()) == ([""], {})


@contextmanager
def endless_load(place, tmp_path):
    """Gives the engine's process once it has written some megabytes."""
    column = {"type": "string", "value": "x" * 1000}
    reader = plugin("streamreader", sliceRecordCount=10**9, column=[column])
    document = jobs.job(reader, table_writer(place, "t.csv", COLUMNS, Mode.REPLACE))
    document["job"]["setting"]["speed"]["byte"] = 40 << 20
    document["core"] = {"container": {"job": {"reportInterval": 100}}}
    (tmp_path / "job.json").write_text(dump_job(document))
    command = [*jobs.ENGINE, str(tmp_path / "job.json")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=jobs.ROOT) as process:
        try:
            totals = (re.search(r"Total (\d+) records", line) for line in process.stdout)
            assert any(total and int(total[1]) > 14_000 for total in totals)
            yield process
        finally:
            process.kill()


def test_a_killed_load_leaves_the_table_as_it_was_and_the_next_sweeps_up(place, tmp_path):
    load(place, "old")
    before = place.contents()
    with endless_load(place, tmp_path):
        assert values_in(place) == ["old"]
    assert {name: data for name, data in place.contents().items() if name[0] != "."} == before
    assert values_in(place) == ["old"]
    load(place, "new")
    assert (values_in(place), len(place.contents())) == (["new", "old"], 2)


def test_a_stopped_load_leaves_nothing_and_survives_another_runs_sweep(place, tmp_path):
    with endless_load(place, tmp_path) as process:
        load(place, "meanwhile")
        assert process.poll() is None
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=90)
    assert process.returncode == 143
    assert (values_in(place), len(place.contents())) == (["meanwhile"], 1)


def test_files_that_a_replace_could_not_remove_are_never_read(place, monkeypatch):
    def refuse(store, path):
        raise PermissionError

    load(place, "a")
    load(place, "b")
    with monkeypatch.context() as patch:
        for store in (LocalStore, Remote):
            patch.setattr(store, "remove", refuse)
        load(place, "new", mode=Mode.REPLACE)
    assert values_in(place) == ["new"]
    load(place, "more")
    assert (values_in(place), len(place.contents())) == (["more", "new"], 2)


@pytest.mark.parametrize("lost", [ConnectionResetError(), SyncError("Gone.", transient=True)])
def test_a_load_that_may_have_been_published_says_so(folder, monkeypatch, lost):
    def move_and_lose_the_answer(store, path, target):
        os.replace(path, target)
        raise lost

    monkeypatch.setattr(LocalStore, "move", move_and_lose_the_answer)
    with pytest.raises(SyncError, match="it may be there") as caught:
        load(folder, "a")
    assert (caught.value.transient, values_in(folder)) == (True, ["a"])


def test_the_temporary_folder_loses_nothing_but_dead_runs_workspaces(folder, monkeypatch):
    folder.put("kept", b"")
    folder.put(".syncdeck-dead/.replaced", b'{"by": "kept", "replaced": ["kept"]}')
    monkeypatch.setattr(tempfile, "tempdir", str(folder.path))
    with scratch_folder() as live, scratch_folder():
        assert os.path.isdir(live)
    assert os.listdir(folder.path) == ["kept"]


def test_a_receipt_tells_whether_its_load_went_through(place):
    load(place, "a", receipt=RECEIPT)
    with connector(place) as files:
        assert files.was_published(TableName("t.csv"), RECEIPT)
        assert not files.was_published(TableName("t.csv"), RECEIPT[::-1])
        assert files.tables() == ["t.csv"]
    with pytest.raises(SyncError, match="given up for lost"):
        load(place, "late", receipt=RECEIPT[::-1])
    assert values_in(place) == ["a"]


def test_the_write_modes_of_a_raw_job(folder):
    def run(mode, value):
        target = {"path": str(folder.path), "fileName": "out", "writeMode": mode}
        write(plugin("txtfilewriter", **target), [(value,)])
        return sorted(folder.contents().values())

    assert run("nonConflict", "1") == [b"1\n"]
    with pytest.raises(SyncError, match="already holds out__"):
        run("nonConflict", "2")
    folder.put("outline.txt", b"mine")
    assert run("append", "3") == [b"1\n", b"3\n", b"mine"]
    assert run("truncate", "4") == [b"4\n", b"mine"]
