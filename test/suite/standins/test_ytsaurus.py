"""The YTsaurus stand-in serves the official client, and refuses what the original refuses."""

import base64
import gzip
import http.client
import itertools
import json
import random
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from yt import yson
from yt.common import YtError
from yt.wrapper import TablePath

from standins.ytsaurus.control import YtsaurusControl
from support.cypress import official_client
from support.standin import PrivateStandIn

TOKEN = "secret"
KEY = {"name": "k", "type": "int64", "sort_order": "ascending"}
PAIRS = [KEY, {"name": "v", "type": "string"}]
names = itertools.count()


class Refused(Exception):
    """Its text lists every code in the error's tree, as <code>, and then the messages."""

    def __init__(self, tree):
        errors = [tree]
        for error in errors:
            errors += error.get("inner_errors", [])
        super().__init__(" ".join(f"<{error['code']}> {error['message']}" for error in errors))


@pytest.fixture(scope="module")
def url():
    with PrivateStandIn("ytsaurus", "--token", TOKEN, "--token", "other=alice") as standin:
        yield standin.url


@pytest.fixture
def control(url):
    control = YtsaurusControl(url)
    control.settings(mount_delay=0)
    yield control
    control.reset()


@pytest.fixture
def client(control):
    return official_client(control.url, TOKEN)


def send(control, target, body=None, method="GET", token=TOKEN, **headers):
    connection = http.client.HTTPConnection(control.url.removeprefix("http://"), timeout=30)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, target, body, {"Authorization": f"OAuth {token}", **headers})
    return connection.getresponse()


def call(control, command, rows=None, **parameters):
    """Runs a command as a hand-written client would."""
    reply = send(
        control,
        f"/api/v4/{command}",
        None if rows is None else yson.dumps(rows, yson_type="list_fragment"),
        "PUT",
        X_YT_Header_Format="yson",
        X_YT_Output_Format="yson",
        X_YT_Parameters=yson.dumps(parameters),
    )
    if reply.status != 200:
        raise Refused(json.load(reply))
    return list(yson.loads(reply.read(), yson_type="list_fragment"))


def new_table(control, schema=PAIRS, rows=None, dynamic=True, **attributes):
    path = f"//tmp/t{next(names)}"
    call(
        control,
        "create",
        type="table",
        path=path,
        attributes={"schema": schema, "dynamic": dynamic, **attributes},
    )
    if dynamic:
        call(control, "mount_table", path=path)
    if rows:
        call(control, "insert_rows" if dynamic else "write_table", rows, path=path)
    return path


def select(control, query, **parameters):
    return [tuple(row.values()) for row in call(control, "select_rows", query=query, **parameters)]


def begin(control, **parameters):
    return dict(
        call(control, "start_transaction", **{"type": "tablet", "sticky": True} | parameters)[0]
    )


def test_official_client_manages_cypress(client):
    client.create("map_node", r"//home/a\/b/c d", recursive=True, attributes={"note": {"x": 1}})
    client.set("//home/number", 5)
    client.link(r"//home/a\/b", "//home/link")
    assert sorted(client.list("//home")) == ["a/b", "link", "number"]
    assert client.get("//home/link/c d/@note/x") == 1
    assert (client.get("//home/link/@type"), client.get("//home/link&/@type")) == (
        "map_node",
        "link",
    )
    assert client.get(f"#{client.get('//home/number/@id')}") == 5
    assert client.list("//home/link", attributes=["type", "absent"])[0].attributes == {
        "type": "map_node"
    }
    assert not client.exists("//home/number/@absent")
    with pytest.raises(YtError, match="non-empty"):
        client.remove(r"//home/a\/b")
    with pytest.raises(YtError) as refusal:
        client.get("//home/absent")
    assert refusal.value.is_resolve_error()
    client.set("//home/number/@expiration_time", "2020-01-01 00:00:00+00:00")
    assert not client.exists("//home/number")


def test_official_client_uses_sorted_tables(client, control):
    control.settings(mount_delay=0.05)
    hashed = {
        "name": "h",
        "type": "uint64",
        "sort_order": "ascending",
        "expression": "farm_hash(k)",
    }
    total = {"name": "n", "type": "int64", "aggregate": "sum"}
    path = "//tmp/sorted"
    client.create("table", path, attributes={"dynamic": True, "schema": [hashed, *PAIRS, total]})
    client.reshard_table(path, tablet_count=2, uniform=True, sync=True)
    assert client.get(f"{path}/@pivot_keys") == [[], [1 << 63]]
    client.mount_table(path, sync=True)
    client.insert_rows(path, [{"k": k, "v": f"é{k}", "n": k} for k in range(100)])
    client.insert_rows(path, [{"k": 7, "n": 10}], update=True, aggregate=True)
    client.delete_rows(path, [{"k": 8}, {"k": 1000}])
    found = client.lookup_rows(
        path, [{"k": 8}, {"k": 7}], column_names=["v", "n"], keep_missing_rows=True
    )
    assert [row or None for row in found] == [None, {"v": "é7", "n": 17}]
    assert list(client.select_rows(f"v from [{path}] where k = 9", input_row_limit=1)) == [
        {"v": "é9"}
    ]
    assert list(client.read_table(path)) == []
    client.unmount_table(path, sync=True)
    assert len(list(client.read_table(path))) == 99
    client.alter_table(path, schema=[hashed, *PAIRS, total, {"name": "more", "type": "double"}])
    client.mount_table(path, sync=True)
    assert list(client.lookup_rows(path, [{"k": 7}], column_names=["n", "more"])) == [
        {"n": 17, "more": None}
    ]


def test_official_client_uses_static_tables(client, control):
    path = new_table(control, dynamic=False)
    client.write_table(path, [{"k": k, "v": str(k)} for k in range(5)])
    client.write_table(TablePath(path, append=True), [{"k": 9}])
    assert client.get(f"{path}/@row_count") == 6
    assert list(client.read_table(f"{path}{{k}}[#1:#3,4:]")) == [{"k": k} for k in (1, 2, 4, 9)]
    assert list(client.read_table(TablePath(path, exact_key=[9]), format="json")) == [
        {"k": 9, "v": None}
    ]
    parts = call(control, "partition_tables", paths=[path], data_weight_per_partition=25)[0][
        "partitions"
    ]
    assert len(parts) > 1
    assert (
        sum(len(call(control, "read_table", path=part["table_ranges"][0])) for part in parts) == 6
    )
    with pytest.raises(YtError, match="Sort order violation"):
        client.write_table(TablePath(path, append=True), [{"k": 0}])
    client.write_table("//tmp/schemaless", [{"a": 1}, {"b": [2]}])
    assert list(client.read_table("//tmp/schemaless")) == [{"a": 1}, {"b": [2]}]


def test_ordered_tables_append_by_tablet(client, control):
    path = new_table(control, PAIRS[1:], tablet_count=2, enable_dynamic_store_read=True)
    client.insert_rows(
        path, [{"$tablet_index": index % 2, "v": value} for index, value in enumerate("abc")]
    )
    query = f"* from [{path}] where ([$tablet_index], [$row_index]) > (0, 0) limit 5"
    assert select(control, query) == [(0, 1, "c"), (1, 0, "b")]
    assert [row["v"] for row in client.read_table(path)] == ["a", "c", "b"]
    for command in ("lookup_rows", "delete_rows"):
        with pytest.raises(Refused, match="not sorted"):
            call(control, command, [{"v": "a"}], path=path)


def test_master_transactions_isolate(control):
    path = new_table(control, rows=[{"k": 1}], dynamic=False)
    reader, writer = begin(control, type="master"), begin(control, type="master")
    node = call(control, "lock", path=path, mode="snapshot", **reader)[0]["node_id"]
    call(control, "write_table", [{"k": 2}], path=f"<append=%true>{path}", **writer)
    assert len(call(control, "read_table", path=path)) == 1
    with pytest.raises(Refused, match="<402>"):
        call(control, "remove", path=path)
    call(control, "commit_transaction", **writer)
    assert len(call(control, "read_table", path=path)) == 2
    call(control, "remove", path=path)
    assert call(control, "read_table", path=f"#{node}", **reader) == [{"k": 1, "v": None}]
    call(control, "abort_transaction", **reader)
    with pytest.raises(Refused, match="<500>"):
        call(control, "read_table", path=f"#{node}")


def test_tablet_transactions_are_sticky_and_conflict(control):
    path = new_table(control, rows=[{"k": 1, "v": "old"}])
    first, second = begin(control), begin(control)
    for transaction in (first, second):
        call(control, "insert_rows", [{"k": 1, "v": "new"}], path=path, **transaction)
    with pytest.raises(Refused, match="<11000> Sticky"):
        call(control.add_proxy("spare"), "ping_transaction", **first)
    call(control, "commit_transaction", **first)
    assert call(control, "lookup_rows", [{"k": 1}], path=path, **second) == [{"k": 1, "v": "old"}]
    with pytest.raises(Refused, match=r"^<1> .*<1700>"):
        call(control, "commit_transaction", **second)
    with pytest.raises(Refused, match="<11000>"):
        call(control, "commit_transaction", **first)


@pytest.mark.parametrize(
    ("rows", "error"), [([{"k": 1}, {"k": 2}, {"k": 3}], "<1717>"), ([{"k": 1}, {"v": 5}], "<307>")]
)
def test_limits_and_validation_strike_at_commit(control, rows, error):
    control.settings(rows_in_transaction=2)
    path, transaction = new_table(control), begin(control)
    call(control, "insert_rows", rows, path=path, **transaction)
    with pytest.raises(Refused, match=error):
        call(control, "commit_transaction", **transaction)
    assert select(control, f"* from [{path}]") == []


def test_every_timestamp_shows_its_own_rows(control):
    generator, path = random.Random(1), new_table(control)
    model, history = {}, []
    for step in range(12):
        keys = generator.sample(range(150), generator.choice((3, 60)))
        if step % 3 == 2:
            call(control, "delete_rows", [{"k": k} for k in keys], path=path)
            model = {k: v for k, v in model.items() if k not in keys}
        else:
            call(control, "insert_rows", [{"k": k, "v": str(step)} for k in keys], path=path)
            model = model | dict.fromkeys(keys, str(step))
        history.append((call(control, "generate_timestamp")[0], model))
    for moment, model in history:
        assert select(control, f"* from [{path}] limit 999", **moment) == sorted(model.items())


def test_tablet_states_are_enforced(control):
    path = new_table(control)
    with pytest.raises(Refused, match="<1706>"):
        call(control, "reshard_table", path=path, pivot_keys=[[], [5]])
    with pytest.raises(Refused, match="atomicity"):
        call(control, "insert_rows", [{"k": 1}], path=path, atomicity="none")
    call(control, "unmount_table", path=path)
    with pytest.raises(Refused, match="<307>"):
        call(control, "reshard_table", path=path, pivot_keys=[[], [yson.YsonUint64(5)]])
    control.settings(mount_delay=600)
    call(control, "mount_table", path=path)
    assert call(control, "get", path=f"{path}/@tablet_state") == [{"value": "transient"}]
    with pytest.raises(Refused, match="<1706>"):
        call(control, "mount_table", path=path)
    with pytest.raises(Refused, match="<1702>"):
        call(control, "lookup_rows", [{"k": 1}], path=path)


def composite(name, **details):
    return {"type_name": name, **details}


@pytest.mark.parametrize(
    ("column_type", "good", "bad"),
    [
        ("int8", -128, 128),
        ("int64", -1, 1 << 63),
        ("uint64", (1 << 64) - 1, -1),
        ("double", 1.0, 1),
        ("float", 0.5, 1e39),
        ("bool", True, 1),
        ("string", "a\0b", None),
        ("utf8", "é", b"\xff"),
        ("json", "[1]", "[1"),
        ("uuid", "x" * 16, "x"),
        ("date", 49672, 49673),
        ("date32", -53375809, 53375808),
        (composite("decimal", precision=5, scale=2), b"\x80\0\0\x96", b"\x80\x01\x86\xa0"),
        (composite("list", item="uint8"), [yson.YsonUint64(1)], [1]),
        (composite("optional", item=composite("optional", item="int8")), [None], 1),
        (composite("struct", members=[{"name": "a", "type": "int8"}]), {"a": 1}, {}),
        (composite("tuple", elements=[{"type": "int8"}]), [1], [1, 2]),
        (composite("variant", members=[{"name": "a", "type": "int8"}]), ["a", 1], [0, 1]),
        (composite("dict", key="string", value="int8"), [["a", 1]], {"a": 1}),
        (composite("tagged", tag="t", item="int8"), 1, "1"),
    ],
)
def test_types_are_strict(control, column_type, good, bad):
    path = new_table(control, [KEY, {"name": "v", "type_v3": column_type}], [{"k": 1, "v": good}])
    assert select(control, f"v from [{path}]") == [(good,)]
    assert call(control, "get", path=f"{path}/@schema/1/type_v3") == [{"value": column_type}]
    with pytest.raises(Refused, match="<307>"):
        call(control, "insert_rows", [{"k": 1, "v": bad}], path=path)


def test_an_entity_in_an_any_column_is_not_null(control):
    path = new_table(control, [KEY, {"name": "v", "type": "any"}], [{"k": 1, "v": None}, {"k": 2}])
    assert select(control, f"k from [{path}] where is_null(v)") == [(2,)]


@pytest.mark.parametrize(
    "schema",
    [
        [KEY],
        [PAIRS[1], KEY],
        [KEY, KEY, PAIRS[1]],
        [KEY, {"name": "v", "type": "bool"}],
        [KEY, {"name": "v", "type": "any", "required": True}],
        [KEY, {"name": "$v", "type": "string"}],
        [KEY | {"name": "h", "expression": "farm_hash(k)"}, *PAIRS],
    ],
)
def test_bad_schemas_are_refused(control, schema):
    with pytest.raises(Refused, match="Invalid table schema"):
        new_table(control, schema)


@pytest.fixture
def numbers(control):
    schema = [
        *PAIRS,
        {"name": "u", "type": "uint64"},
        {"name": "d", "type": "double"},
        {"name": "b", "type": "boolean"},
    ]
    rows = [
        {"k": None},
        {"k": 1, "v": "é%", "u": 1, "d": 0.5, "b": True},
        {"k": 2, "v": "ab", "u": 1, "d": float("nan")},
    ]
    return new_table(control, schema, rows)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("k from T where k < 2", [(None,), (1,)]),
        ("k from T where k = null or k in (2, 7)", [(None,), (2,)]),
        ("k from T where not (b and k = 1)", [(None,), (2,)]),
        ("k from T where not b", []),
        ("k from T where v like '_\\\\%' and is_prefix('\\xC3', v)", [(1,)]),
        ("k from T where if(is_nan(d), false, d > 0)", [(1,)]),
        ("k from T where (k, v) in {keys}", [(2,)]),
        (
            "k + 9223372036854775807, u - 2, -7 / 2, -7 % 2 from T where k = 1",
            [(-(1 << 63), (1 << 64) - 1, -3, -1)],
        ),
        ("-k as k from T where k = -2", [(-2,)]),
        ("k from T order by u desc, v offset 1 limit 2", [(1,), (None,)]),
        ("u, sum(1) as n, min(v), avg(k) from T group by u having n > 1", [(1, 2, "ab", 1.5)]),
        ("sum(1) from T where k > 5 group by 1", []),
        (
            "case when k = 1 then 'one' else v end from T where k between 1 and 2",
            [("one",), ("ab",)],
        ),
    ],
)
def test_queries(control, numbers, query, expected):
    assert (
        select(
            control, query.replace("T", f"[{numbers}]"), placeholder_values={"keys": [[2, "ab"]]}
        )
        == expected
    )


@pytest.mark.parametrize(
    ("query", "error"),
    [
        ("k from T where k = u", "Type mismatch"),
        ("k from T where k < 1.5", "Type mismatch"),
        ("k from T where u > -1", "Failed to cast"),
        ("k from T where not is_nan(d) and d > 0", "NaN"),
        ("k / 0 from T", "Division by zero"),
        ("k from T where k not in (1)", "syntax error"),
        ("k from T where k in ()", "syntax error"),
        ("k from T where v = 'a''b'", "syntax error"),
        ("k from T order by k", "without LIMIT"),
        ("sum(1) from T", "Misuse of aggregate"),
        ("k + 1 from T group by k + 1", "Undefined reference"),
        ("K from T", "Undefined reference"),
        ("k from T where " + " or ".join(["k = 1"] * 51), "<1711>"),
    ],
)
def test_refused_queries(control, numbers, query, error):
    with pytest.raises(Refused, match=error):
        select(control, query.replace("T", f"[{numbers}]"))


def test_row_limits_count_what_pruning_leaves(control):
    path = new_table(control)
    control.fill(path, 5000, {"k": "i", "v": "f'v{i}'"})
    control.settings(input_row_limit=100, output_row_limit=50)
    assert select(control, f"v from [{path}] where k > 3000 order by k limit 1") == [("v3001",)]
    with pytest.raises(Refused, match="<1709>"):
        select(control, f"k from [{path}] where v = 'v3000' limit 1")
    with pytest.raises(Refused, match="<1710>"):
        select(control, f"k from [{path}] where k < 51")
    assert len(select(control, f"k from [{path}]", fail_on_incomplete_result=False)) == 50


def test_pruning_never_changes_an_answer(control):
    generator, values = random.Random(2), [None, 0, 1, 2, 3]
    rows = [{"k": k, "j": j, "kk": k, "jj": j} for k in values for j in values]
    plain = [{"name": name, "type": "int64"} for name in ("kk", "jj")]
    hashed = KEY | {"name": "h", "type": "uint64", "expression": "farm_hash(k) % 2"}
    paths = [
        new_table(control, [*prefix, KEY, KEY | {"name": "j"}, *plain], rows)
        for prefix in ([], [hashed])
    ]

    def predicate(depth):
        if depth:
            return generator.choice(("({} and {})", "({} or {})", "(not {})")).format(
                predicate(depth - 1), predicate(depth - 1)
            )
        a, b = (generator.choice(("null", "0", "1", "2", "3")) for _ in range(2))
        op = generator.choice(("=", "!=", "<", "<=", ">", ">="))
        forms = (
            f"K {op} {a}",
            f"{a} {op} J",
            f"(K, J) {op} ({a}, {b})",
            f"K in ({a}, {b})",
            f"(J, K) in (({a}, {b}))",
        )
        return generator.choice(forms)

    for _ in range(150):
        query = f"k, j from [{generator.choice(paths)}] where {predicate(generator.randrange(4))}"
        pruned, scanned = (query.replace("K", "k" * n).replace("J", "j" * n) for n in (1, 2))
        assert select(control, pruned) == select(control, scanned), query


def test_access_is_checked(control):
    path = new_table(control)
    control.deny("alice", path)
    assert send(control, "/api/v4/get?path=//tmp/@type", token="wrong").status == 401
    assert send(control, "/api/v4/frobnicate").status == 404
    with pytest.raises(YtError) as refusal:
        official_client(control.url, "other").insert_rows(path, [{"k": 1}])
    assert refusal.value.is_access_denied()


def test_a_control_proxy_turns_heavy_commands_away(control):
    path, front = new_table(control, dynamic=False), control.add_proxy("control")
    assert json.load(send(front, "/hosts")) == [control.url.removeprefix("http://")]
    redirect = send(front, f"/api/v4/read_table?path={path}")
    assert (redirect.status, redirect.headers["Location"]) == (
        307,
        f"{control.url}/api/v4/read_table?path={path}",
    )
    assert send(front, f"/api/v4/write_table?path={path}", b"{k=1}", "PUT").status == 503
    assert send(front, f"/api/v4/read_table?path={path}", X_YT_Suppress_Redirect="1").status == 200


def test_split_headers_framing_and_compression(control):
    encoded = base64.b64encode(b'{"path": "//tmp/@type"}').decode()
    headers = {
        "X_YT_Parameters0": encoded[:5],
        "X_YT_Parameters1": encoded[5:],
        "X_YT_Accept_Framing": "1",
    }
    reply = send(control, "/api/v4/get", Accept_Encoding="gzip", **headers)
    body = b'{"value":"map_node"}'
    assert gzip.decompress(reply.read()) == b"\x02\x01" + struct.pack("<I", len(body)) + body
    assert send(control, "/api/v4/get", Accept_Encoding="rot13", **headers).status == 415


def test_a_lost_reply_is_kept_for_a_retry(control):
    create = {"type": "map_node", "path": "//tmp/once", "mutation_id": "1-2-3-4"}
    control.fault("drop_reply", path="create")
    with pytest.raises(ConnectionError):
        call(control, "create", **create)
    with pytest.raises(Refused, match="not marked"):
        call(control, "create", **create)
    assert (
        call(control, "create", retry=True, **create)[0]["node_id"]
        == call(control, "get", path="//tmp/once/@id")[0]["value"]
    )


def test_injected_errors_reach_the_official_client(client, control):
    path = new_table(control, rows=[{"k": k} for k in range(10)])
    control.fault("error", path="select_rows", skip=1, error={"code": 1700})
    control.fault("trailer", path="lookup_rows", after=0, error={"code": 1702})
    assert len(list(client.select_rows(f"* from [{path}]"))) == 10
    with pytest.raises(YtError) as refusal:
        client.select_rows(f"* from [{path}]")
    assert refusal.value.contains_code(1700)
    with pytest.raises(YtError) as refusal:
        list(client.lookup_rows(path, [{"k": 1}]))
    assert refusal.value.contains_code(1702)
    assert [(each["fault"], each.get("rows")) for each in control.commands("select_rows")] == [
        (None, 10),
        ("error", None),
    ]


@pytest.mark.parametrize("action", ["reset", "close", "garbage"])
def test_a_reply_can_be_cut(control, action):
    control.fault(action, after=6)
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        send(control, "/api/v4/get?path=//tmp/@type").read()


def test_stalls_are_counted_and_released(control):
    control.fault("stall", times=3)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(send, control, "/ping") for _ in range(2)]
        leaver = http.client.HTTPConnection(control.url.removeprefix("http://"))
        leaver.request("GET", "/ping")
        control.wait_for("stalled", 3)
        leaver.close()
        control.wait_for("disconnects")
        control.clear_faults()
        assert [future.result().status for future in waiting] == [200, 200]
    assert control.counts()["peak_in_flight"] == 3


def test_idle_connections_can_be_closed(control):
    connection = http.client.HTTPConnection(control.url.removeprefix("http://"))
    for _ in range(2):
        connection.request("GET", "/ping")
        connection.getresponse().read()
    assert control.counts()["connections"] == 1
    control.close_idle()
    assert connection.sock.recv(1) == b""


def test_tls():
    with PrivateStandIn("ytsaurus", "--token", TOKEN, tls=True) as standin:
        assert official_client(standin.url, TOKEN).get("//tmp/@type") == "map_node"
        assert standin.control.requests("/get")[0]["user"] == "root"
