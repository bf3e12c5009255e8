"""How far a cursor is settled, by a clock and transactions that the test controls."""

from datetime import datetime

import pytest

from engine.schema import Column, ColumnType, Kind
from jobs.spec import DEFAULT_LOOK_BACK
from watermarks.late_commits import CommitTracker, SettledRange, await_commits

NOON = "2025-06-01 12:00:00"
START = datetime.fromisoformat(NOON).timestamp()


class Server:
    """A source, its database and the clock in one. Time passes only as it is slept."""

    def __init__(self, kind=Kind.INTEGER, latest="7"):
        self.cursor, self.database = Column("cursor", ColumnType(kind)), self
        self.latest, self.elapsed, self.transactions = latest, 0, {}
        self.hides_transactions = self.hides_ages = False

    def time(self):
        return START + self.elapsed

    def sleep(self, seconds):
        self.elapsed += seconds

    def begin(self, name, *, after=0, ends_in=float("inf")):
        self.transactions[name] = (self.elapsed + after, self.elapsed + ends_in)

    def newest(self, _floor, *, until_now):
        return self.latest

    def open_transactions(self, _cursor):
        found = {
            name: None if self.hides_ages else self.elapsed - began
            for name, (began, ends) in self.transactions.items()
            if began <= self.elapsed < ends
        }
        return None if self.hides_transactions else found

    def advance(self, state=None, look_back=None):
        return CommitTracker(self, look_back, self).advance(state or SettledRange())


def test_a_number_is_settled_at_once_if_nothing_is_open():
    server = Server()
    state = server.advance()
    assert (state.floor, state.closed, state.pending, server.elapsed) == ("7", "7", [], 0)


def test_a_young_transaction_is_waited_for():
    server = Server()
    server.begin("short", ends_in=1)
    assert server.advance().floor == "7"
    assert server.elapsed == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(("age", "waited"), [(0, 2.5), (60, 0)])
def test_a_long_transaction_holds_the_floor_until_it_ends(age, waited):
    server = Server()
    server.begin("long", after=-age, ends_in=100)
    state = server.advance()
    assert (state.floor, server.elapsed) == (None, pytest.approx(waited, abs=0.15))
    server.sleep(50)
    assert (state := server.advance(state)).floor is None
    server.sleep(50)
    assert server.advance(state).floor == "7"


@pytest.mark.parametrize("hides_ages", [False, True])
def test_a_transaction_that_began_later_holds_back_only_later_values(hides_ages):
    server = Server()
    server.hides_ages = hides_ages
    server.begin("first", after=-60, ends_in=10)
    server.begin("second", after=5)
    state = server.advance()
    server.sleep(20)
    server.latest = "9"
    state = server.advance(state)
    assert (state.floor, [each.value for each in state.pending]) == ("7", ["9"])


def test_a_stamp_is_settled_up_to_the_start_of_the_oldest_transaction():
    server = Server(Kind.DATETIME, NOON)
    server.begin("long", after=-60)
    assert (server.advance().floor, server.elapsed) == ("2025-06-01 11:58:58", 0)


@pytest.mark.parametrize(
    ("kind", "value", "seconds"), [(Kind.DATETIME, NOON, 3), (Kind.DATE, "2025-06-01", 86_402)]
)
def test_a_stamp_stays_open_while_other_rows_may_get_it(kind, value, seconds):
    server = Server(kind, value)
    state = server.advance()
    server.sleep(seconds - 1)
    assert (state := server.advance(state)).closed is None
    server.sleep(1)
    assert server.advance(state).closed == value


def test_an_old_stamp_is_closed_at_once():
    assert Server(Kind.DATE, "2025-05-01").advance().closed == "2025-05-01"


@pytest.mark.parametrize(
    ("kind", "value", "closed", "waited"),
    [(Kind.DATETIME, NOON, NOON, 3), (Kind.DATE, "2025-06-01", None, 0)],
)
def test_ties_are_waited_for_only_if_that_takes_a_moment(kind, value, closed, waited):
    server = Server(kind, value)
    state = CommitTracker(server, None, server).close(server.advance())
    assert (state.closed, server.elapsed) == (closed, waited)


@pytest.mark.parametrize(("look_back", "seconds"), [(None, DEFAULT_LOOK_BACK), (30, 30)])
def test_the_look_back_stands_in_for_hidden_transactions(look_back, seconds):
    server = Server()
    server.hides_transactions = True
    state = server.advance(look_back=look_back)
    server.sleep(seconds - 1)
    state = server.advance(state, look_back)
    assert (state.floor, state.is_exact) == (None, False)
    server.sleep(2)
    assert server.advance(state, look_back).floor == "7"


@pytest.mark.parametrize(
    ("transactions", "waited"),
    [
        ([], 0),
        ([{"ends_in": 1}], 1),
        ([{}], 2.5),
        ([{"after": -60}], 0),
        ([{"ends_in": 1}, {"after": 0.5}], 1),
    ],
    ids=["none", "short", "endless", "old", "later"],
)
def test_a_window_waits_a_moment_for_what_was_open_as_it_ended(transactions, waited):
    server = Server()
    for number, times in enumerate(transactions):
        server.begin(str(number), **times)
    await_commits(server, START, server)
    assert server.elapsed == pytest.approx(waited, abs=0.15)


@pytest.mark.parametrize(("ago", "waited"), [(0, 2.5), (2, 0.5), (60, 0)])
def test_a_window_waits_out_that_moment_if_transactions_are_hidden(ago, waited):
    server = Server()
    server.hides_transactions = True
    await_commits(server, START - ago, server)
    assert server.elapsed == pytest.approx(waited, abs=0.15)
