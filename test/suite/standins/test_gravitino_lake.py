"""The Gravitino stand-in's lake providers and Iceberg REST service, beside the real engines."""

import time
from urllib.parse import urlparse

import pyarrow as pa
import pytest
import requests
from pyarrow.fs import S3FileSystem
from pyiceberg.catalog.rest import RestCatalog
from pypaimon import CatalogFactory, Schema

from services.java import hadoop_xml
from standins.gravitino.control import GravitinoControl
from support.common import setting, unique_name
from support.gravitino_catalog import GravitinoSchema, column

# The official client warns about every optional field that a server leaves out.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:dataclasses_json")

ILLEGAL = (400, "IllegalArgumentException")
UNSUPPORTED = (405, "UnsupportedOperationException")
ID = column("id", "long", nullable=False)
KEY = {"indexType": "PRIMARY_KEY", "name": "k", "fieldNames": [["id"]]}
TAGS = {"type": "map", "keyType": "string", "valueType": {"type": "list", "elementType": "date"}}
LAKES = [
    "hive - file",
    *("iceberg rest file", "iceberg hive file"),
    *(f"iceberg jdbc {store}" for store in ("file", "s3", "hdfs")),
    *("paimon jdbc file", "paimon hive file"),
    *(f"paimon filesystem {store}" for store in ("file", "s3", "hdfs")),
]


def backend_properties(backend):
    database = urlparse(setting("POSTGRES_URL"))
    return {
        "filesystem": {},
        "rest": {"uri": setting("ICEBERG_REST_URI")},
        "hive": {"uri": setting("METASTORE_URI")},
        "jdbc": {
            "uri": f"jdbc:postgresql://{database.hostname}:{database.port}/postgres",
            "jdbc-driver": "org.postgresql.Driver",
            "jdbc-user": database.username,
            "jdbc-password": database.password,
        },
    }[backend] | {"catalog-backend": backend}


def store_properties(store, folder):
    return {
        "file": {"warehouse": folder.as_uri()},
        "hdfs": {"warehouse": f"{setting('HDFS_URI')}/{folder.name}"},
        "s3": {
            "warehouse": f"s3://{setting('S3_BUCKET')}/{folder.name}",
            "s3-endpoint": setting("S3_ENDPOINT"),
            "s3-region": "us-east-1",
            "s3-access-key-id": setting("S3_ACCESS_KEY"),
            "s3-secret-access-key": setting("S3_SECRET_KEY"),
        },
    }[store]


@pytest.fixture
def new_schema(metalake, warehouse):
    """Makes a catalog and a schema, and leaves no table without its files for others to list."""
    in_metastore = {"metastore.uris": setting("METASTORE_URI")}
    leftovers = []

    def create(lake, more=None, name=None):
        provider, backend, store = lake.split()
        if provider == "hive":
            properties = in_metastore
        else:
            provider = f"lakehouse-{provider}"
            properties = backend_properties(backend) | store_properties(store, warehouse)
        if lake.startswith("iceberg jdbc"):
            properties["catalog-backend-name"] = warehouse.name
        catalog = metalake.create_catalog(provider, properties | (more or {}))
        schema = GravitinoSchema(metalake, catalog, name or unique_name("s"))
        if not name:
            metalake.call("POST", f"catalogs/{catalog}/schemas", {"name": schema.name})
        if backend == "hive":
            leftovers.append((metalake.create_catalog("hive", in_metastore), schema.name))
        elif provider != "lakehouse-iceberg":
            leftovers.append((catalog, schema.name))
        return schema

    yield create
    for catalog, name in leftovers:
        metalake.call("DELETE", f"catalogs/{catalog}/schemas/{name}?cascade=true")


def iceberg_service(schema):
    uri = f"{schema.metalake.uri}/iceberg"
    return RestCatalog("gravitino", uri=uri, warehouse=schema.catalog, auth={"type": "noop"})


def view(name, *dialects, sql="SELECT 1", **more):
    texts = [{"type": "sql", "dialect": dialect, "sql": sql} for dialect in dialects]
    return {"name": name, "columns": [column("a", "integer")], "representations": texts, **more}


@pytest.mark.parametrize("lake", LAKES)
def test_life_of_a_table(new_schema, lake):
    schema = new_schema(lake)
    schema.create("t", column("n", "integer"), column("tags", TAGS))
    schema.alter("t", "addColumn", fieldName=["price"], type="decimal(9,2)")
    schema.alter("t", "updateColumnType", fieldName=["n"], newType="long")
    schema.alter("t", "rename", newName="u")
    assert schema.seen_by_official_client() == {
        "u": [("n", "long"), ("tags", "map<string, list<date>>"), ("price", "decimal(9,2)")]
    }
    assert schema.refusal("DELETE", "") == (409, "NonEmptySchemaException")
    assert schema.call("DELETE", "tables/u?purge=true")["dropped"]
    assert schema.names() == []
    assert schema.call("DELETE", "")["dropped"]
    assert schema.refusal("GET", "tables") == (404, "NoSuchSchemaException")


@pytest.mark.parametrize(
    ("lake", "table", "refusal"),
    [
        ("hive - file", {"columns": [ID]}, ILLEGAL),
        ("hive - file", {"columns": [column("a", "uuid")]}, UNSUPPORTED),
        ("iceberg jdbc file", {"columns": [ID], "indexes": [KEY]}, ILLEGAL),
        ("iceberg jdbc file", {"columns": [column("a", "timestamp(3)")]}, ILLEGAL),
        ("iceberg jdbc file", {"columns": [column("a", "char(3)")]}, UNSUPPORTED),
        ("paimon filesystem file", {"columns": [ID], "indexes": [KEY, KEY]}, ILLEGAL),
        ("paimon filesystem file", {"columns": [ID], "properties": {"bucket": "2"}}, ILLEGAL),
    ],
)
def test_refused_tables(new_schema, lake, table, refusal):
    schema = new_schema(lake)
    assert schema.refusal("POST", "tables", {"name": "t", **table}) == refusal
    assert schema.names() == []


def test_hive_hides_other_formats(new_schema):
    hive = new_schema("hive - file")
    hive.create("plain", column("a", "long"))
    for provider in ("iceberg", "paimon"):
        other = new_schema(f"{provider} hive file", name=hive.name)
        other.create(provider, ID)
        assert other.names() == [provider]
    assert hive.names() == ["plain"]
    assert hive.load("iceberg")["properties"]["metadata_location"].endswith(".metadata.json")
    showing_all = new_schema("hive - file", {"list-all-tables": "true"}, hive.name)
    assert showing_all.names() == ["iceberg", "paimon", "plain"]


def test_hive_partitions_stay_escaped(new_schema):
    schema = new_schema("hive - file")
    by_day = {"strategy": "identity", "fieldName": ["day"]}
    schema.create("t", column("a", "long"), column("day", "string"), partitioning=[by_day])

    def partition(value):
        values = [{"type": "literal", "dataType": "string", "value": value}]
        return {"partitions": [{"type": "identity", "fieldNames": [["day"]], "values": values}]}

    missing, path = (404, "NoSuchPartitionException"), "tables/t/partitions"
    for value in ("1", "2:3"):
        schema.call("POST", path, partition(value))
    assert schema.refusal("POST", path, partition("4/5")) == missing
    assert schema.refusal("GET", f"{path}/day%3D2%253A3") == missing
    assert schema.call("DELETE", f"{path}/day%3D1")["dropped"]
    assert schema.call("GET", path)["names"] == ["day=2%3A3"]


@pytest.mark.parametrize("backend", ["rest", "jdbc", "hive"])
def test_iceberg_view_keeps_its_dialects(new_schema, backend):
    schema = new_schema(f"iceberg {backend} file")
    schema.call("POST", "views", view("v", "flink", "postgresql"))

    def replacement(*dialects):
        update = view("v", *dialects, sql="SELECT 2")
        del update["name"]
        return {"updates": [{"@type": "replaceView", **update}]}

    assert schema.refusal("PUT", "views/v", replacement("flink"))[0] == 500
    schema.call("PUT", "views/v", replacement("flink", "postgresql"))
    schema.call("PUT", "views/v", {"updates": [{"@type": "rename", "newName": "w"}]})
    assert (schema.names("views"), schema.names()) == (["w"], [])
    texts = schema.call("GET", "views/w")["view"]["representations"]
    assert [text["sql"] for text in texts] == ["SELECT 2"] * 2
    assert schema.call("DELETE", "views/w")["dropped"]


@pytest.mark.parametrize("backend", ["rest", "jdbc"])
def test_iceberg_namespaces_nest(new_schema, backend):
    parent = new_schema(f"iceberg {backend} file")
    metalake, schemas = parent.metalake, f"catalogs/{parent.catalog}/schemas"
    child = GravitinoSchema(metalake, parent.catalog, f"{parent.name}:inner")
    metalake.call("POST", schemas, {"name": child.name})
    child.create("t", ID)
    listed = metalake.call("GET", f"{schemas}?parentSchema={parent.name}")["identifiers"]
    assert [entry["name"] for entry in listed] == [child.name]
    assert (parent.names(), child.names()) == ([], ["t"])
    assert (
        iceberg_service(child).load_table((parent.name, "inner", "t")).schema().fields[0].required
    )


def test_other_views_have_few_dialects(new_schema):
    hive, paimon = new_schema("hive - file"), new_schema("paimon hive file")
    assert hive.refusal("POST", "views", view("v", "postgresql")) == UNSUPPORTED
    assert hive.refusal("POST", "views", view("v", "flink")) == ILLEGAL
    paimon.call("POST", "views", view("v", "flink", "query"))
    texts = paimon.call("GET", "views/v")["view"]["representations"]
    assert [text["dialect"] for text in texts] == ["query"]
    in_files = new_schema("paimon filesystem file")
    assert in_files.refusal("POST", "views", view("v", "query")) == UNSUPPORTED


@pytest.mark.parametrize("backend", ["rest", "jdbc", "hive"])
def test_pyiceberg_works_through_the_rest_service(new_schema, backend):
    schema = new_schema(f"iceberg {backend} file")
    buckets = {"strategy": "bucket", "numBuckets": 4, "fieldNames": [["id"]]}
    order = {"sortTerm": {"type": "field", "fieldName": ["id"]}, "direction": "desc"}
    schema.create("parts", ID, partitioning=[buckets], sortOrders=[order])
    assert schema.load("parts")["partitioning"] == [buckets]
    assert schema.load("parts")["properties"]["sort-order"] == "id DESC NULLS LAST"

    schema.create("t", column("id", "long"))
    table = iceberg_service(schema).load_table((schema.name, "t"))
    table.append(pa.table({"id": [1, 2]}))
    snapshot_id = schema.load("t")["properties"]["current-snapshot-id"]
    assert snapshot_id == str(table.current_snapshot().snapshot_id)
    assert table.refresh().scan().to_arrow()["id"].to_pylist() == [1, 2]

    stale = {"requirements": [{"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": 1}]}
    url = f"{schema.metalake.uri}/iceberg/v1/{schema.catalog}/namespaces/{schema.name}/tables/t"
    error = requests.post(url, json=stale | {"updates": []}).json()["error"]
    assert (error["code"], error["type"]) == (409, "CommitFailedException")


def test_dropped_partition_field_is_left_out(new_schema):
    schema = new_schema("iceberg jdbc file")
    by_id = {"strategy": "identity", "fieldName": ["id"]}
    schema.create("t", ID, partitioning=[by_id], properties={"format-version": "1"})
    table = iceberg_service(schema).load_table((schema.name, "t"))
    table.update_spec().remove_field("id").commit()
    assert [str(field.transform) for field in table.spec().fields] == ["void"]
    assert schema.load("t")["partitioning"] == []


def test_token_is_vended_on_request_for_one_table(new_schema):
    sts = {"credential-providers": "s3-token", "s3-token-service-endpoint": setting("S3_ENDPOINT")}
    schema = new_schema("iceberg jdbc s3", sts | {"s3-role-arn": "arn:aws:iam::1:role/reader"})
    metalake = schema.metalake
    tables = f"{metalake.uri}/iceberg/v1/{schema.catalog}/namespaces/{schema.name}/tables"
    delegation = {"X-Iceberg-Access-Delegation": "vended-credentials"}
    schema.create("t", ID)
    schema.create("other", ID)
    assert not metalake.call("GET", f"objects/catalog/{schema.catalog}/credentials")["credentials"]
    other = requests.get(f"{tables}/other").json()
    assert "config" not in other

    loaded = requests.get(f"{tables}/t", headers=delegation).json()
    config = loaded["config"]
    assert int(config["s3.session-token-expires-at-ms"]) > time.time() * 1000
    store = S3FileSystem(
        endpoint_override=config["s3.endpoint"],
        region=config["client.region"],
        access_key=config["s3.access-key-id"],
        secret_key=config["s3.secret-access-key"],
        session_token=config["s3.session-token"],
    )
    assert store.open_input_file(loaded["metadata-location"].removeprefix("s3://")).read(1) == b"{"
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        store.open_input_file(other["metadata-location"].removeprefix("s3://"))

    given = {"credentialType": "s3-token", "credentialInfo": {"s3-session-token": "old"}}
    GravitinoControl(metalake.uri).vend(schema.catalog, [given | {"expireTimeInMs": 7}])
    refresh = f"{metalake.uri}/iceberg/{config['client.refresh-credentials-endpoint']}"
    (renewed,) = requests.get(refresh).json()["storage-credentials"]
    assert renewed["config"]["s3.session-token-expires-at-ms"] == "7"


def test_pypaimon_table_loads(new_schema, warehouse):
    schema = new_schema("paimon filesystem file")
    fields = pa.schema([pa.field("id", pa.int64(), False), ("tags", pa.list_(pa.string()))])
    definition = Schema.from_pyarrow_schema(fields, primary_keys=["id"], options={"bucket": "3"})
    catalog = CatalogFactory.create({"warehouse": warehouse.as_uri()})
    catalog.create_table(f"{schema.name}.t", definition, False)
    assert schema.seen_by_official_client() == {"t": [("id", "long"), ("tags", "list<string>")]}
    assert schema.load("t")["distribution"]["number"] == 3


@pytest.mark.parametrize("backend", ["filesystem", "jdbc", "hive"])
def test_flink_shares_paimon_tables(new_schema, warehouse, flink, backend):
    schema = new_schema(f"paimon {backend} file")
    names = {
        "catalog-backend": "metastore",
        "jdbc-user": "jdbc.user",
        "jdbc-password": "jdbc.password",
    }
    options = {names.get(key, key): value for key, value in backend_properties(backend).items()}
    flink.use_catalog("p", options | {"type": "paimon", "warehouse": warehouse.as_uri()})
    row = {"type": "struct", "fields": [column("at", "timestamp_tz(3)"), column("tags", TAGS)]}
    buckets = {"strategy": "hash", "number": 1, "funcArgs": []}
    schema.create("ours", ID, column("r", row), indexes=[KEY], distribution=buckets)
    schema.alter("ours", "addColumn", fieldName=["n"], type="decimal(5,2)")
    flink.run(
        f"USE {schema.name}",
        "INSERT INTO ours VALUES (1, ROW(CURRENT_TIMESTAMP, MAP['k', ARRAY[CURRENT_DATE]]), 2.5)",
        "CREATE TABLE theirs LIKE ours (EXCLUDING OPTIONS)",
    )
    assert flink.rows("SELECT id, n FROM ours") == [(1, 2.5)]
    assert schema.types("theirs") == schema.types("ours")


def test_flink_shares_hive_tables(new_schema, warehouse, flink):
    schema = new_schema("hive - file")
    site = hadoop_xml({"hive.metastore.uris": setting("METASTORE_URI")})
    (warehouse / "hive-site.xml").write_text(site)
    schema.create("native", column("a", "long"), properties={"format": "orc"})
    flink.use_catalog("h", {"type": "hive", "hive-conf-dir": warehouse})
    flink.run(f"USE {schema.name}", "CREATE TABLE generic (a INT) WITH ('connector' = 'datagen')")
    assert flink.rows("DESCRIBE native")[0][:2] == ("a", "BIGINT")
    generic = schema.load("generic")
    assert (generic["columns"], generic["properties"]["flink.schema.0.name"]) == ([], "a")
