-- The requests that create tables, and the properties of generic Flink tables.
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE TABLE model (day date, id bigint, "a name" text);
COMMENT ON TABLE model IS 'a model';
COMMENT ON COLUMN model.id IS 'the key';

SELECT gravflink.table_request('hive', 'model',
    '{"connector": "HIVE", "hive.storage.file-format": "orc", "hive.serde.info.prop.a": "b"}', 'day');
SELECT gravflink.table_request('lakehouse-iceberg', 'model', NULL,
    ' Months ( day ),bucket(id, 8), truncate(2, "a name")')->'partitioning';
SELECT gravflink.table_request('lakehouse-paimon', 'model', '{"bucket": 2, "a": "b"}', 'day',
    'day, id') - 'columns';

-- What a provider cannot do.
SELECT gravflink.table_request('lakehouse-iceberg', 'model', primary_key => 'id');
SELECT gravflink.table_request('hive', 'model', partition_by => 'year(day)');
SELECT gravflink.table_request('hive', 'model', partition_by => 'day, id, "a name"');
SELECT gravflink.table_request('hive', 'model', partition_by => 'absent');
SELECT gravflink.table_request('lakehouse-paimon', 'model', NULL, 'id', 'id');
SELECT gravflink.table_request('lakehouse-paimon', 'model', '{"bucket": 2}');
SELECT gravflink.table_request('lakehouse-paimon', 'model', '{"bucket": 0}', NULL, 'id');
SELECT gravflink.table_request('lakehouse-paimon', 'model', '{"bucket-key": "day"}', NULL, 'id');
SELECT gravflink.table_request('jdbc-mysql', 'model', primary_key => '"a name"');
SELECT gravflink.table_request('jdbc-postgresql', 'model', '{"a": "b"}');
SELECT gravflink.table_request('hive', 'model', '{"connector": "jdbc", "schema.0.name": "x"}');

-- A generic table, written and read back.
CREATE VIEW generic AS SELECT gravflink.table_request('hive', 'model',
    '{"connector": "kafka", "topic": "t"}', 'day', 'id, day') AS request;
SELECT request->'columns' FROM generic;
SELECT key, value FROM generic, jsonb_each_text(request->'properties') ORDER BY key COLLATE "C";
SELECT gravflink.generic_table(request->'properties') FROM generic;

-- Which tables are generic.
SELECT properties, gravflink.generic_table(properties)->'properties'
FROM jsonb_array_elements('[{}, {"is_generic": "TRUE"}, {"flink.connector": "jdbc"},
    {"is_generic": "false", "flink.connector": "jdbc"}, {"flink.connector": "Hive"},
    {"flink.connector": "hive", "flink.connector.type": "jdbc"}, {"flink.connector.type": "jdbc"},
    {"flink.connector": "default"}]') properties;

-- Computed and metadata columns, a key without a name, and the old prefix.
SELECT gravflink.generic_table('{"is_generic": "true",
    "flink.schema.0.name": "a", "flink.schema.0.data-type": "INT", "flink.schema.0.expr": "1 + 1",
    "flink.schema.1.name": "b", "flink.schema.1.data-type": "INT", "flink.schema.1.virtual": "true",
    "flink.schema.2.name": "c", "flink.schema.primary-key.columns": "c"}');
SELECT gravflink.generic_table('{"is_generic": "true", "flink.generic.table.schema.0.name": "a",
    "flink.generic.table.schema.0.data-type": "DATE"}');

-- The options. Nothing here is managed, so nothing is contacted.
CREATE SERVER nowhere FOREIGN DATA WRAPPER gravitino_fdw
    OPTIONS (uri 'http://localhost:1', metalake 'm');
CREATE FOREIGN TABLE t (id int) SERVER nowhere OPTIONS (catalog 'c', managed 'false');
ALTER TABLE t OPTIONS (ADD partition_by 'bucket(id)');
ALTER TABLE t OPTIONS (ADD partition_by 'bucket(0, id)');
ALTER TABLE t OPTIONS (ADD partition_by 'week(id)');
ALTER TABLE t OPTIONS (ADD partition_by '"id');
ALTER TABLE t OPTIONS (ADD partition_by 'id,');
ALTER TABLE t OPTIONS (ADD properties 'a=b');
ALTER TABLE t OPTIONS (ADD properties '{"a": []}');
ALTER TABLE t OPTIONS (ADD properties '{"password": "x"}');
ALTER TABLE t OPTIONS (ADD properties '{"url": "jdbc:mysql://db/d?password=x"}');
SELECT gravflink.drop_table('model');
SELECT gravflink.create_schema('nowhere', NULL, 's');

DROP SERVER nowhere CASCADE;
DROP TABLE model CASCADE;
