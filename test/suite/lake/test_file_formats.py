"""Parquet and ORC files, as pyarrow writes them with all of its options."""

import datetime as dt
import os
import random
import uuid
from decimal import Decimal

import psycopg
import pyarrow as pa
import pyarrow.orc
import pytest

from support.lake import copy_locally, scan_counts

ROWS = 9000
EPOCH = dt.datetime(2000, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)


def column(kind, make, seed):
    """Values with scattered NULLs, and a stretch of nothing else."""
    rng = random.Random(seed)
    values = [None if 5000 <= i < 6000 or rng.random() < 0.1 else make(rng) for i in range(ROWS)]
    return pa.array(values, kind)


def decimals(digits, scale):
    return lambda rng: Decimal(f"{rng.randrange(1 - 10**digits, 10**digits)}e-{scale}")


KINDS = {
    "flag": (pa.bool_(), lambda rng: rng.random() < 0.5),
    "i": (pa.int32(), lambda rng: rng.randrange(-(2**31), 2**31)),
    "big": (pa.int64(), lambda rng: rng.randrange(-(2**63), 2**63)),
    "f": (pa.float32(), lambda rng: rng.randrange(-999, 999) / 8),
    "d": (pa.float64(), lambda rng: rng.gauss(0, 1e9)),
    "n9": (pa.decimal128(9, 2), decimals(9, 2)),
    "n12": (pa.decimal128(12, 0), decimals(12, 0)),
    "n18": (pa.decimal128(18, 18), decimals(18, 18)),
    "n38": (pa.decimal128(38, 10), decimals(38, 10)),
    "day": (pa.date32(), lambda rng: dt.date.fromordinal(rng.randrange(1, 3652059))),
    "at": (pa.timestamp("us"), lambda rng: EPOCH + rng.randrange(-(2**51), 2**51) * MICROSECOND),
    "few": (pa.string(), lambda rng: rng.choice(["", "a", "żółw", "日本"])),
    "many": (pa.string(), lambda rng: rng.randbytes(rng.randrange(20)).hex()),
    "raw": (pa.binary(), lambda rng: rng.randbytes(rng.randrange(5))),
    "list": (pa.list_(pa.int32()), lambda rng: [None, *range(9)][: rng.randrange(4)]),
}
DATA = pa.table(
    {"id": pa.array(range(ROWS), pa.int32())}
    | {name: column(kind, make, name) for name, (kind, make) in KINDS.items()}
)

SMALL_PAGES = {"data_page_size": 700, "write_batch_size": 100, "row_group_size": 7000}
ORC = {"write": pyarrow.orc.write_table, "suffix": "orc"}
WRITERS = {
    "default": {},
    "plain": {"use_dictionary": False, "compression": "none", **SMALL_PAGES},
    "full_dictionary": {"dictionary_pagesize_limit": 2000, "compression": "gzip", **SMALL_PAGES},
    "pages_v2": {"data_page_version": "2.0", "compression": "zstd", **SMALL_PAGES},
    "integer_decimals": {"store_decimal_as_integer": True, "compression": "lz4"},
    "int96": {"use_deprecated_int96_timestamps": True, "compression": "brotli"},
    "deltas": {
        "use_dictionary": False,
        "column_encoding": {
            **dict.fromkeys(["id", "i", "big", "day"], "DELTA_BINARY_PACKED"),
            **dict.fromkeys(["f", "d", "n12", "at"], "BYTE_STREAM_SPLIT"),
            **dict.fromkeys(["many", "n38"], "DELTA_BYTE_ARRAY"),
            **dict.fromkeys(["few", "raw"], "DELTA_LENGTH_BYTE_ARRAY"),
            "flag": "RLE",
        },
        **SMALL_PAGES,
    },
    "orc": ORC,
    "orc_stripes": {"compression": "zstd", "stripe_size": 4096, "batch_size": 500, **ORC},
}


@pytest.mark.all_versions
def test_every_encoding_gives_the_rows_whole_and_picked_out(db, lake):
    for name, options in WRITERS.items():
        lake.hold(name, DATA, **options)
    lake.import_into(db)
    copy_locally(db, "remote.plain", "local", DATA)

    conditions = ["true", "id IN (0, 4095, 4096, 5500, 8999)", "flag", "id > 4000 AND few = 'a'"]
    for name in WRITERS:
        for condition in conditions:
            query = f"SELECT * FROM {{}} WHERE {condition}"
            assert db.same(query.format(f'remote."{name}"'), query.format("local")) > 0


def test_int96_keeps_distant_years_and_is_utc(db, lake):
    instants = [dt.datetime(1500, 1, 1, 1, 2, 3, 4), dt.datetime(9999, 12, 31, 23, 59, 59, 999999)]
    kind = pa.timestamp("us", "UTC")
    data = pa.table({"t": pa.array(instants, kind), "l": pa.array([instants] * 2, pa.list_(kind))})
    lake.hold("t", data, use_deprecated_int96_timestamps=True)
    lake.import_into(db)
    db.run("SET TimeZone = 'Asia/Tokyo'")

    query = "SELECT t AT TIME ZONE 'UTC', l[2] AT TIME ZONE 'UTC' FROM remote.t"
    assert db.rows(query) == [(instant, instants[1]) for instant in instants]
    assert db.value("SELECT count(*) FROM remote.t WHERE t < '1600-01-01'") == 1


def test_orc_timestamps_of_any_year_and_run(db, lake):
    rng = random.Random(12)
    seconds = [5] * 9 + list(range(0, 9000, 7)) + [i * i for i in range(600, 0, -1)]
    seconds += [rng.choice([-99] * 40 + [10**9]) + rng.randrange(50) for _ in range(2000)]
    values = [EPOCH + dt.timedelta(seconds=second) for second in seconds]
    values += [dt.datetime(1500, 1, 1), dt.datetime(1960, 1, 1, 0, 0, 0, 5000), dt.datetime.max]
    data = pa.table({"at": values, "utc": pa.array(values, pa.timestamp("us", "UTC"))})
    for version in ("0.11", "0.12"):
        lake.hold(f"v{version[2:]}", data, file_version=version, **ORC)
    lake.import_into(db)

    for table in ("v11", "v12"):
        query = f"SELECT at, utc AT TIME ZONE 'UTC' FROM remote.{table}"
        assert db.rows(query) == [(value, value) for value in values]


def test_orc_stripes_are_pruned(db, lake):
    ids = range(5000)
    data = {
        "id": ids,
        "half": [i / 2 for i in ids],
        "name": [f"n{i:04}" for i in ids],
        "day": [EPOCH.date() + dt.timedelta(i) for i in ids],
        "at": [EPOCH + dt.timedelta(i) for i in ids],
    }
    # The writer ends a stripe only once a block has been compressed.
    padded = pa.table(data | {"padding": [b"x" * 100] * len(ids)})
    codecs = ("uncompressed", "zlib", "snappy", "lz4", "zstd")
    for codec in codecs:
        lake.hold(codec, padded, compression=codec, stripe_size=1, batch_size=1000, **ORC)
    lake.import_into(db)

    for codec in codecs:
        for name, values in data.items():
            query = f"SELECT id FROM remote.{codec} WHERE {name} = '{values[2500]}'"
            assert db.column(query) == [2500]
            assert scan_counts(db, query)["Row Groups Skipped"] == 4, query


@pytest.mark.parametrize("as_integer", [True, False])
def test_a_negative_decimal_in_each_storage(db, lake, as_integer):
    value = Decimal("-12.34")
    data = pa.table({f"p{p}": pa.array([value], pa.decimal128(p, 2)) for p in (4, 9, 18, 19, 38)})
    lake.hold("t", data, store_decimal_as_integer=as_integer)
    lake.import_into(db)

    condition = " AND ".join(f"{name} = -12.34" for name in data.column_names)
    assert db.rows(f"SELECT * FROM remote.t WHERE {condition}") == [(value,) * 5]


def test_types_that_a_file_stores_otherwise_than_its_table(db, lake):
    identifier = uuid.UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7")
    before_1970 = dt.datetime(1969, 12, 31, 23, 59, 59, 999999)
    cases = {  # stored value, stored type, table's type, value read
        "i8": (-128, pa.int8(), pa.int32(), -128),
        "u16": (65535, pa.uint16(), pa.int32(), 65535),
        "u32": (2**32 - 1, pa.uint32(), pa.int64(), 2**32 - 1),
        "u64": (2**64 - 1, pa.uint64(), pa.decimal128(20, 0), 2**64 - 1),
        "widened": (-7, pa.int32(), pa.int64(), -7),
        "single": (0.5, pa.float32(), pa.float64(), 0.5),
        "digits": (Decimal("1.5"), pa.decimal128(3, 1), pa.decimal128(30, 1), Decimal("1.5")),
        "scale": (Decimal("-1.25"), pa.decimal128(3, 2), pa.decimal128(9, 1), Decimal("-1.3")),
        "ms": (1, pa.timestamp("ms"), pa.timestamp("us"), dt.datetime(1970, 1, 1, 0, 0, 0, 1000)),
        "ns": (-1, pa.timestamp("ns"), pa.timestamp("us"), before_1970),
        "day": (EPOCH.date(), pa.date32(), pa.timestamp("us"), EPOCH),
        "clock": (1500, pa.time32("ms"), pa.time64("us"), dt.time(0, 0, 1, 500000)),
        "uuid": (identifier.bytes, pa.binary(16), pa.uuid(), identifier),
        "coded": ("a", pa.dictionary(pa.int8(), pa.string()), pa.string(), "a"),
        "large": ("b", pa.large_string(), pa.string(), "b"),
        "nothing": (None, pa.null(), pa.int32(), None),
    }
    data = pa.table({name: pa.array([case[0]], case[1]) for name, case in cases.items()})
    lake.hold("t", data, pa.schema({name: case[2] for name, case in cases.items()}))
    lake.import_into(db)

    assert db.rows("SELECT * FROM remote.t") == [tuple(case[3] for case in cases.values())]
    for name, (*_, value) in cases.items():
        test = f"SELECT count(*) FROM remote.t WHERE {name} = %s"
        assert db.value(test, value) == (value is not None), name


@pytest.mark.parametrize("options", [{}, ORC], ids=["parquet", "orc"])
def test_nested_values(db, lake, options):
    point = pa.struct({"x": pa.float64(), "on": pa.date32(), "tags": pa.list_(pa.string())})
    row = {
        "id": 1,
        "point": {"x": float("nan"), "on": dt.date(2024, 2, 29), "tags": ["é", None]},
        "by_number": [(1, Decimal("1.50")), (2, None)],
        "grid": [[1], [], None],
        "words": [],
    }
    schema = {
        "id": pa.int32(),
        "point": point,
        "by_number": pa.map_(pa.int64(), pa.decimal128(5, 2)),
        "grid": pa.list_(pa.list_(pa.int64())),
        "words": pa.list_(pa.string()),
    }
    lake.hold("t", pa.Table.from_pylist([{"id": 0}, row], pa.schema(schema)), **options)
    lake.import_into(db)

    assert db.rows("SELECT point, by_number::text, grid, words FROM remote.t WHERE id = 1") == [
        (
            {"x": "NaN", "on": "2024-02-29", "tags": ["é", None]},
            '{"1": 1.50, "2": null}',
            [[1], [], None],
            [],
        )
    ]
    assert db.rows("SELECT * FROM remote.t WHERE point IS NULL") == [(0, None, None, None, None)]
    assert db.column("SELECT grid FROM remote.t WHERE words IS NOT NULL") == [[[1], [], None]]


def test_long_values_and_zero_bytes(db, lake):
    values = ["a", "b" * 2**20, "c\0d"]
    lake.hold("t", pa.table({"id": [1, 2, 3], "s": values}))
    lake.import_into(db)

    assert db.column("SELECT s FROM remote.t WHERE id < 3") == values[:2]
    db.fails("SELECT s FROM remote.t", match='column "s"')
    db.run("ALTER FOREIGN TABLE remote.t ALTER s TYPE bytea")
    assert db.column("SELECT s FROM remote.t") == [value.encode() for value in values]


def test_a_type_that_does_not_convert_is_refused_only_when_read(db, lake):
    data = pa.table({"id": [1], "s": ["x"], "big": [2**40]})
    path = lake.hold("t", data, pa.schema({"id": pa.int64(), "s": pa.date32(), "big": pa.int32()}))
    lake.import_into(db)

    assert db.column("SELECT id FROM remote.t") == [1]
    db.fails("SELECT s FROM remote.t", "42804", f'"s" of file .*{path.name}(?s:.*)string')
    db.fails("SELECT big FROM remote.t", "22000", f'"big" in file .*{path.name}')


DAMAGE = {
    "missing": lambda path, content: path.unlink(),
    "empty": lambda path, content: path.write_bytes(b""),
    "truncated": lambda path, content: path.write_bytes(content[: len(content) // 2]),
    "footer": lambda path, content: path.write_bytes(content[:-30] + b"\xff" * 30),
    "data": lambda path, content: path.write_bytes(content[:999] + bytes(9000) + content[9999:]),
}


@pytest.mark.parametrize(
    "options",
    [{"write_page_checksum": True, "compression": "none"}, {"compression": "zlib", **ORC}],
    ids=["parquet", "orc"],
)
def test_a_damaged_file_is_an_error_that_names_it(db, lake, options):
    path = lake.hold("t", DATA, **options)
    content = path.read_bytes()
    lake.import_into(db)

    for damage in DAMAGE.values():
        damage(path, content)
        db.fails("SELECT * FROM remote.t", match=path.name)
    path.write_bytes(content)
    assert len(db.rows("SELECT * FROM remote.t")) == ROWS


def test_a_file_with_other_rows_than_its_table_records(db, lake):
    path = lake.hold("written", DATA)
    lake.add_file(lake.create("t", DATA.schema), path, ROWS + 1)
    lake.import_into(db)

    db.fails("SELECT id FROM remote.t", match=f"{path.name}(?s:.*)9001 rows")


def test_only_the_wanted_columns_are_read(db, lake):
    size = lake.hold("t", DATA, compression="none").stat().st_size
    lake.import_into(db)

    counts = scan_counts(db, "SELECT id FROM remote.t")
    assert counts["Bytes Read"] < size / 4
    assert counts["Bytes Read"] + counts["Bytes Skipped"] == size


@pytest.mark.parametrize("writer", ["plain", "pages_v2", "deltas", "orc"])
def test_no_changed_byte_ends_the_session(db, lake, writer):
    """Without checksums a change may go unnoticed, but it is never worse than an error."""
    options = WRITERS[writer] | {"compression": "uncompressed" if writer == "orc" else "none"}
    path = lake.hold("t", DATA[4950:5050], **options)
    content = path.read_bytes()
    lake.import_into(db)
    rng = random.Random(writer)
    refused = 0

    for _ in range(int(os.environ.get("DAMAGED_FILES", "100"))):
        damaged = bytearray(content)
        damaged[rng.randrange(len(content))] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
        path.write_bytes(damaged)
        try:
            db.run("SELECT count(t::text) FROM remote.t t WHERE id <> 4960 OR at > '2000-01-01'")
        except psycopg.Error as error:
            assert not db.connection.broken, error
            refused += 1
    assert refused > 0
