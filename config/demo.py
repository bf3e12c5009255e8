"""A small shop, a warehouse, a mirror between them and a copy to compare, for a first look."""

import random
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction

from common.validation import valid
from datasources.models import Datasource
from datasources.serializers import DatasourceSerializer
from jobs.models import Job
from jobs.serializers.job import JobSerializer

_SHOP = """
CREATE TABLE customers (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, phone TEXT, city TEXT, joined_on DATE NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers,
    product TEXT NOT NULL, quantity INTEGER NOT NULL, total_cents INTEGER NOT NULL,
    updated_at DATETIME NOT NULL
);
"""
_PRODUCTS = "CREATE TABLE IF NOT EXISTS products (id INTEGER PRIMARY KEY, name TEXT, cents INTEGER)"
# As people leave a copy: with a price edited, a space added, a row lost and another kept too long.
_SPOILT = [(1, "Kettle", 3990), (2, "Teapot ", 2250), (4, "Cup", 650), (5, "Saucer", 400)]
_JOBS = {
    "demo": (("customers", "orders"), "Mirrors a small shop's customers and orders. Press Run."),
    "demo-compare": (("products",), "Its copy has drifted. Press Compare, and then Repair."),
}
_NAMES = ("Ada Moreau", "王芳", "Noor Haddad", "José Núñez", "李伟", "Mia O'Brien", "Søren Holm")
_CITIES = ("Hangzhou", "Lisbon", "Nairobi", "Osaka", "São Paulo", None)
_PRICES = {"Kettle": 3490, "Teapot": 2250, "Longjing, 100 g": 1800, "Cup": 650}
_CUSTOMERS, _ORDERS = 200, 5000


def add_demo() -> None:
    """Add the demo unless it was added before: what a user deleted stays deleted."""
    marker = settings.SYNCDECK_HOME / "demo-added"
    names = {"shop": "demo-shop", "warehouse": "demo-warehouse"}
    taken = Datasource.objects.filter(name__in=names.values()).exists()
    if marker.exists() or taken or Job.objects.filter(name__in=_JOBS).exists():
        return
    folder = settings.FILE_ROOTS[0] / "demo"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "shop.sqlite3").exists():
        _fill_shop(folder / "shop.sqlite3")
    prices = [(number, *product) for number, product in enumerate(_PRICES.items(), 1)]
    _add_products(folder / "shop.sqlite3", prices)
    _add_products(folder / "warehouse.sqlite3", _SPOILT)
    ends = {"source": names["shop"], "target": names["warehouse"]}
    with transaction.atomic():
        for file, name in names.items():
            url = f"jdbc:sqlite:{folder / file}.sqlite3"
            valid(DatasourceSerializer(data={"name": name, "url": url})).save()
        for name, (tables, description) in _JOBS.items():
            mirrors = [{"source_table": table, "mode": "mirror"} for table in tables]
            job = {"name": name, "description": description, "tables": mirrors, **ends}
            valid(JobSerializer(data=job)).save()
    marker.touch()


def _add_products(path: Path, rows: list[tuple[int, str, int]]) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(_PRODUCTS)
        database.executemany("INSERT OR IGNORE INTO products VALUES (?, ?, ?)", rows)


def _fill_shop(path: Path) -> None:
    chance, opened = random.Random(1), datetime(2025, 1, 1, 9)
    with closing(sqlite3.connect(path)) as shop, shop:
        shop.executescript(_SHOP)
        for number in range(1, _CUSTOMERS + 1):
            joined = str((opened + timedelta(days=number)).date())
            name, city = chance.choice(_NAMES), chance.choice(_CITIES)
            customer = (number, name, f"555{chance.randrange(10**8):08}", city, joined)
            shop.execute("INSERT INTO customers VALUES (?, ?, ?, ?, ?)", customer)
        for number in range(1, _ORDERS + 1):
            product, quantity = chance.choice(list(_PRICES)), chance.randint(1, 5)
            buyer, moment = chance.randint(1, _CUSTOMERS), opened + timedelta(minutes=97 * number)
            order = (number, buyer, product, quantity, quantity * _PRICES[product], str(moment))
            shop.execute("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?)", order)
