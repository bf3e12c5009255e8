"""The parser, on logs that DataX printed. Only their accounts of the machine and stacks are cut."""

from dataclasses import astuple
from pathlib import Path

import pytest

from engine.datax.log import DataxLog
from engine.events import Failure
from runs.process.report import Report

LOGS = Path(__file__).with_name("datax_logs")


def parsed(name):
    report, text = Report(), (LOGS / f"{name}.log").read_text()
    log = DataxLog(report.take)
    kept = [log.read(line) for line in text.split("\n")]
    log.finish()
    return report, "\n".join(report.take_line(line) for line in kept if line is not None)


@pytest.mark.parametrize(
    ("name", "rows", "rejected"), [("filtered", 7, 0), ("rejects", 10, 2), ("error_limit", 10, 2)]
)
def test_the_figures_are_read(name, rows, rejected):
    progress = parsed(name)[0].progress
    assert (progress.rows, progress.rejected) == (rows, rejected)
    assert progress.size > 0


def test_rejected_rows_are_taken_out_of_the_log():
    output, log = parsed("rejects")
    assert [each.values for each in output.rejects] == [["5", "Bartholomew"], ["10", "Bartholomew"]]
    assert "nn_name_check" in output.rejects[0].reason
    assert "Bartholomew" not in log


def test_a_complaint_of_a_row_is_left_out_of_the_log_in_any_wording():
    _output, log = parsed("rejects")
    assert "nn_name_check" not in log
    assert "SqlState =23514" in log
    assert "completed successfully" in log


@pytest.mark.parametrize(
    ("name", "cause", "may_pass"),
    [
        (
            "error_limit",
            "2 rows were rejected, which passes the error limit of 1; the first",
            False,
        ),
        ("error_share", "The share of rejected rows, 0.200000, passes the error limit", False),
        ("column_count", "The reader gives 2 columns, but the writer takes 1.", False),
        ("missing_table", 'The database answered: relation "nowhere" does not exist', False),
        ("odd_type", "DataX cannot copy the type of column doc: use the built-in engine.", False),
        ("speed_limit", "A speed limit needs a limit for each channel", False),
        ("unknown_plugin", "DataX lacks one of these plugins: ", False),
        ("broken_json", "The job is not valid JSON.", False),
        ("wrong_password", "DataX could not connect to jdbc:postgresql://127.0.0.1:", True),
    ],
)
def test_a_failure_is_one_plain_sentence(name, cause, may_pass):
    sentence, transient = astuple(parsed(name)[0].failure(1))
    assert (sentence[: len(cause)], transient) == (cause, may_pass)
    assert sentence.isascii()
    assert len(sentence) < 160


def test_a_process_that_says_nothing_is_explained_by_its_end():
    report = Report()
    report.take_line("sh: java: not found")
    assert report.failure(127).cause.endswith("code 127 after this line: sh: java: not found")
    assert report.failure(-9) == Failure(
        "The process was ended by signal 9, perhaps for lack of memory.", transient=True
    )


def test_a_printed_row_is_not_taken_for_a_progress_line():
    seen = []
    line = "Total 99 records, 1 bytes | Speed | Error 0 records | Percentage 100.00%"
    DataxLog(seen.append).read(line)
    assert seen == []
