"""A small shop, an empty warehouse and a job between them, for a first look."""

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
_NAMES = ("Ada Moreau", "王芳", "Noor Haddad", "José Núñez", "李伟", "Mia O'Brien", "Søren Holm")
_CITIES = ("Hangzhou", "Lisbon", "Nairobi", "Osaka", "São Paulo", None)
_PRICES = {"Kettle": 3490, "Teapot": 2250, "Longjing, 100 g": 1800, "Cup": 650}
_CUSTOMERS, _ORDERS = 200, 5000


def add_demo() -> None:
    """Add the demo unless it was added before: what a user deleted stays deleted."""
    marker = settings.SYNCDECK_HOME / "demo-added"
    names = {"shop": "demo-shop", "warehouse": "demo-warehouse"}
    taken = Datasource.objects.filter(name__in=names.values()).exists()
    if marker.exists() or taken or Job.objects.filter(name="demo").exists():
        return
    folder = settings.FILE_ROOTS[0] / "demo"
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "shop.sqlite3").exists():
        _fill_shop(folder / "shop.sqlite3")
    (folder / "warehouse.sqlite3").touch()
    tables = [
        {"source_table": table, "target_table": table, "mode": "upsert"}
        for table in ("customers", "orders")
    ]
    job = {"name": "demo", "source": names["shop"], "target": names["warehouse"], "tables": tables}
    job["description"] = "Copies a small shop's customers and orders into an empty warehouse."
    with transaction.atomic():
        for file, name in names.items():
            url = f"jdbc:sqlite:{folder / file}.sqlite3"
            valid(DatasourceSerializer(data={"name": name, "url": url})).save()
        valid(JobSerializer(data=job)).save()
    marker.touch()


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
