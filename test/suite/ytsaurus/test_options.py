"""Options that are refused at CREATE."""

from support.common import options_clause
from support.ytsaurus import declare, pairs

KEY = "{name=id; type=int64; sort_order=ascending}"


def test_bad_table_options(db, home):
    for options, message in [
        ({"path": None}, "either option"),
        ({"path_map": "a://t"}, "either option"),
        ({"path": "home/t"}, "//home/shop"),
        ({"path": "//t[#1:#2]"}, "backslash"),
        ({"path": "//t/@schema"}, "backslash"),
        ({"path": None, "path_map": "a://t,b"}, "cluster1://"),
        ({"path": None, "path_map": "a://t,a://u"}, "once"),
        ({"path": None, "path_map": "a://t", "cluster_pick_strategy": "random"}, "firstAvailable"),
        ({"schema": "[{name=id type=int64}]"}, 'position 14: expected ";"'),
        ({"schema": '[{name="id}]'}, "no closing quote"),
        ({"schema": f"[{KEY}"}, "end of the input"),
        ({"schema": "[" * 100_000}, "nested more than"),
        ({"schema": KEY}, "not a YSON list"),
        ({"schema": "[]"}, "at least one column"),
        ({"schema": f"[{KEY}; {{type=int64}}]"}, "column 2 .* has no name"),
        ({"schema": "[{name=a}]"}, '"a" .* lacks a type'),
        ({"schema": "[{name=a; type=bigint}]"}, 'unknown type "bigint"'),
        ({"schema": "[{name=a; type=decimal}]"}, "precision"),
        ({"schema": f"[{KEY}; {KEY}]"}, "twice"),
        ({"schema": f"[{{name=a; type=int64}}; {KEY}]"}, "follows one that is not"),
        ({"custom-attributes": "[1]"}, "YSON map"),
        ({"partition-key": "at"}, 'needs option "partition_scale"'),
        ({"partition-key": "at", "partition-scale": "MINUTE"}, "short_year"),
        ({"partition-ttl-day-cnt": 3}, 'needs option "partition_key"'),
        ({"min-partition-ttl": -1}, "from 0 to"),
        ({"reshard.strategy": "FIXED"}, 'needs option "reshard_tablet_count"'),
        ({"reshard.strategy": "LAST_PARTITIONS", "reshard.tablet-count": 2}, "partition_key"),
        ({"transaction-timeout": "soon"}, "transaction.timeout"),
        ({"connector": "kafka"}, "ytsaurus"),
        ({"proxy": "localhost:8000"}, "SERVER"),
        ({"token": "secret"}, "USER MAPPING"),
    ]:
        clause = options_clause({"path": "//tmp/t"} | options)
        db.fails(f"CREATE FOREIGN TABLE t (id bigint) SERVER yt {clause}", match=message)


def test_bad_server_and_mapping_options(db, home):
    db.fails("ALTER SERVER yt OPTIONS (proxy_role 'x', proxy_discovery 'off')", match="proxy_role")
    alter = "ALTER USER MAPPING FOR CURRENT_USER SERVER yt OPTIONS"
    db.fails(f"{alter} (credentials_source 'envv')", match="options, env")
    db.fails(f"{alter} (credentials_source 'env')", match='"token"')
    db.fails(f"{alter} (credentials_source 'options', DROP token)", match='"token"')


def test_path_as_people_type_it(db, home):
    declare(db, "typed", "id bigint", path=f" {pairs(db, home)}/\n")
    assert db.value("SELECT count(*) FROM typed") == 3
