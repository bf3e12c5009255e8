"""Three tables that change at random, as an application and its migrations would change them."""

from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count

from tests.support.systems import insert

# With a key; with a key and a cursor; with no key.
TABLES = ("keyed", "stamped", "bag")
_WORDS = (None, "", "NULL", "a", "A", "a ", "名字", "it's", "\\N", "a\tb")
_NEW_YEAR = datetime(2025, 1, 1)
_TIME_TYPES = {"postgresql": "timestamp", "sqlserver": "datetime2"}
_RETYPE = {
    "postgresql": "alter word type {}",
    "mysql": "modify word {}",
    "sqlserver": "alter column word {}",
}
_RELAX = {
    "postgresql": "alter amount drop not null",
    "mysql": "modify amount decimal(8,2)",
}


class ChangingSource:
    def __init__(self, database, chance, *, relaxes):
        """Babelfish cannot take NOT NULL off a column, which a dropped one must lose too."""
        self.database, self._chance, self._relaxes = database, chance, relaxes
        self._numbers = count(1)
        self._text = "nvarchar" if database.kind == "sqlserver" else "varchar"
        # For each table: its columns, the length of its words, and whether amounts may be NULL.
        self.columns = {name: ["id", "code", "word", "amount", "at"] for name in TABLES}
        self._lengths, self._relaxed = dict.fromkeys(TABLES, 6), set()
        for name in TABLES:
            key, unique = ("", "") if name == "bag" else ("primary key", "unique")
            database.execute(
                f"create table {name} (id int {key}, code int not null {unique},"
                f" word {self._text}(6), amount decimal(8,2) {'not null' * relaxes},"
                f" at {_TIME_TYPES.get(database.kind, 'datetime')})"
            )
            insert(database, name, [self._new_row(name) for _row in range(30)])

    def ids(self, table):
        return sorted({id_ for (id_,) in self.database.execute(f"select id from {table}")})

    def change(self, times):
        changes = [self.add, self.update, self._delete, self._rekey, self._swap, self._replace]
        for _change in range(times):
            table = self._chance.choice(TABLES)
            self._chance.choice(changes)(table, *self._chance.sample(self.ids(table), 2))

    def migrate(self):
        changes = [self._add_column, self._drop_column, self._widen]
        self._chance.choice(changes + [self._relax] * self._relaxes)(self._chance.choice(TABLES))

    def add(self, table, *_ids):
        insert(self.database, table, [self._new_row(table)] * (1 + (table == "bag")))

    def update(self, table, id_, *_others, is_late=False):
        row = dict(zip(self.columns[table], self._new_row(table, is_late=is_late), strict=True))
        mark = "?" if self.database.kind == "sqlite" else "%s"
        names = [name for name in row if name not in ("id", "code")]
        changes = ", ".join(f"{name} = {mark}" for name in names)
        with self.database.connect() as connection:
            statement = f"update {table} set {changes} where id = {id_}"
            connection.cursor().execute(statement, tuple(row[name] for name in names))

    def _delete(self, table, id_, _other):
        self.database.execute(f"delete from {table} where id = {id_}")

    def _rekey(self, table, id_, other):
        """No stamp tells of it, and the other row's is older than the watermark."""
        self.database.execute(f"update {table} set id = {next(self._numbers)} where id = {id_}")
        self.update(table, other, is_late=True)

    def _swap(self, table, *ids):
        codes = [self._code(table, id_) for id_ in ids]
        for id_, code in ((ids[0], 0), (ids[1], codes[0]), (ids[0], codes[1])):
            self.database.execute(f"update {table} set code = {code} where id = {id_}")
            self.update(table, id_)

    def _replace(self, table, id_, other):
        """A new row with the unique value of a deleted one."""
        new_id, _code, *rest = self._new_row(table)
        code = self._code(table, id_)
        self._delete(table, id_, other)
        insert(self.database, table, [(new_id, code, *rest)])

    def _add_column(self, table):
        self.columns[table].append(name := f"more{next(self._numbers)}")
        self.database.execute(
            f"alter table {table} add {name} int", f"update {table} set {name} = id"
        )

    def _drop_column(self, table):
        if names := [name for name in self.columns[table] if name.startswith(("more", "amount"))]:
            self.columns[table].remove(name := self._chance.choice(names))
            self.database.execute(f"alter table {table} drop column {name}")

    def _widen(self, table):
        # SQLite can alter no column, and a target takes its texts at any length.
        self._lengths[table] += 10
        if retype := _RETYPE.get(self.database.kind):
            wider = retype.format(f"{self._text}({self._lengths[table]})")
            self.database.execute(f"alter table {table} {wider}")

    def _relax(self, table):
        if "amount" in self.columns[table] and (change := _RELAX.get(self.database.kind)):
            self._relaxed.add(table)
            self.database.execute(f"alter table {table} {change}")

    def _code(self, table, id_):
        return self.database.execute(f"select code from {table} where id = {id_}")[0][0]

    def _new_row(self, table, *, is_late=False):
        chance, number = self._chance, next(self._numbers)
        is_null = table in self._relaxed and chance.random() < 0.5
        values = {
            "word": chance.choice([*_WORDS, "w" * self._lengths[table]]),
            "amount": None if is_null else f"{chance.randrange(-999, 999) / 4:.2f}",
            "at": str(_NEW_YEAR + timedelta(hours=-number if is_late else number)),
        }
        return tuple(values.get(name, number) for name in self.columns[table])


def contents(database, table, columns):
    """As the plain driver gives them, with numbers and times in one form for all systems."""

    def plain(name, value):
        if value is not None and name in ("amount", "at"):
            return Decimal(str(value)) if name == "amount" else str(value)
        return value

    rows = database.execute(f"select {', '.join(columns)} from {table}")
    return Counter(tuple(map(plain, columns, row, strict=True)) for row in rows)
