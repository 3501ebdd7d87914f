"""Loads the demo's data into the stack, each part through that system's own client."""

import datetime
import random
import shutil

import pyarrow
from pyiceberg.catalog.sql import SqlCatalog

from support.common import setting
from support.cypress import Directory
from support.metalake import Metalake
from support.remote import Remote

USERS = 20_000
CLICKS = 100_000
GIVEN_NAMES = ("Ann", "Boris", "Chen", "Dana", "Emil", "Fatima", "Grace")
FAMILY_NAMES = ("Adams", "Ivanov", "Khan", "Li", "Moreau", "Okafor", "Sato", "Silva", "Weber")
PRODUCTS = [(1, "Kettle", "34.90"), (2, "Teapot", "22.50"), (3, "Mug", "7.20"), (4, "Tray", "15")]


def load_orders(postgres: Remote) -> None:
    postgres.run(
        f"""
        CREATE TABLE orders (
            id bigint PRIMARY KEY, user_id bigint NOT NULL, product_id int NOT NULL, placed date);
        INSERT INTO orders
            SELECT n, n * 7919 % {USERS}, 1 + n % {len(PRODUCTS)}, date '2026-03-01' + n::int
            FROM {postgres.series(8)};
        ANALYZE orders
        """
    )
    postgres.register(name="shop")


def load_products(mariadb: Remote) -> None:
    mariadb.run("CREATE TABLE products (id int PRIMARY KEY, title varchar(40), price decimal(8,2))")
    mariadb.insert("products", PRODUCTS)
    mariadb.register(name="stock")


def load_users() -> None:
    directory = Directory(path="//home/shop")
    directory.client.remove(f"{directory.path}/users", force=True)
    rows = [
        (n, f"{GIVEN_NAMES[n % len(GIVEN_NAMES)]} {FAMILY_NAMES[n % len(FAMILY_NAMES)]}")
        for n in range(USERS)
    ]
    directory.create_table("users", {"id": "int64", "name": "utf8"}, rows, key=["id"])


def load_clicks(postgres: Remote) -> None:
    """An Iceberg table in a JDBC catalog, which needs no service but the database."""
    postgres.run("DROP DATABASE IF EXISTS events WITH (FORCE)")
    postgres.run("CREATE DATABASE events")
    warehouse = f"{setting('WAREHOUSE')}/events"
    shutil.rmtree(warehouse.removeprefix("file://"), ignore_errors=True)

    chance = random.Random(1)
    days = [datetime.date(2026, 3, 1 + n * 31 // CLICKS) for n in range(CLICKS)]
    products = chance.choices([id for id, *_ in PRODUCTS], weights=(4, 2, 8, 1), k=CLICKS)
    users = chance.choices(range(USERS), k=CLICKS)
    clicks = pyarrow.table({"day": days, "user_id": users, "product_id": products})

    uri = f"{setting('POSTGRES_URL').replace('://', '+psycopg2://')}/events"
    catalog = SqlCatalog("jdbc", uri=uri, warehouse=warehouse)
    catalog.create_namespace("web")
    catalog.create_table("web.clicks", clicks.schema).append(clicks)

    properties = {
        "catalog-backend": "jdbc",
        "uri": f"jdbc:postgresql://{postgres.host}:{postgres.port}/events",
        "warehouse": warehouse,
        "jdbc-driver": "org.postgresql.Driver",
        "jdbc-user": postgres.user,
        "jdbc-password": postgres.password,
    }
    postgres.metalake.create_catalog("lakehouse-iceberg", properties, "events")


def main() -> None:
    metalake = Metalake()
    for catalog in ("shop", "stock", "events"):
        metalake.drop_catalog(catalog)
    postgres = Remote("postgres", metalake, "sales")
    load_orders(postgres)
    load_products(Remote("mariadb", metalake, "inventory"))
    load_users()
    load_clicks(postgres)


main()
