"""A huge value that is rejected is cut before it is kept, and is still kept out of the cause."""

import sys

import pytest

from engine.redaction import without_values
from engine.rejects import cut_reason, cut_value
from runs.models import RejectedRow
from runs.process import launch
from tests.support.dashboard import log_of


@pytest.mark.parametrize("type_", ["int", "inet", "varchar(9)"])
def test_a_long_value_is_cut_and_says_so(postgresql, make_job, run_job, type_):
    postgresql.execute(
        "create table t as select repeat('秘密', 500000) v", f"create table copy (v {type_})"
    )
    run = run_job(make_job(postgresql, postgresql, [{"source_table": "t", "target_table": "copy"}]))
    reject = RejectedRow.objects.get()
    assert reject.values == ["秘密" * 5000 + "… (cut from 3,000,000 bytes)"]
    assert len(reject.reason) < 11_000
    assert "was rejected" in run.cause
    assert "秘密" not in run.cause + log_of(run)
    assert "读出记录总数" not in log_of(run)


@pytest.mark.parametrize(
    "form", ['bad input: "%s" here', "Key (v)=(%s) exists", "无法将[%s]转换为数"]
)
def test_a_cut_value_is_taken_out_of_a_cut_reason(form):
    value = "secret\n" * 10_000
    assert "secret" not in without_values(cut_reason(form % value), [cut_value(value)])


def test_the_rest_of_a_line_that_is_too_long_is_not_taken_for_another(monkeypatch):
    class Listener(list):
        on_line = list.append

        def keep_going(self):
            return True

    monkeypatch.setattr(launch, "_LONGEST_LINE", 100_000)
    command, lines = [sys.executable, "-c", "print('x' * 500_000); print('next')"], Listener()
    launch.launch(command, {}, lines, builtin=False)
    assert [line[:4] for line in lines] == ["xxxx", "next"]
