
-- Managed tables. The triggers also fire where session_replication_role is replica.

CREATE FUNCTION ddl_start() RETURNS event_trigger AS 'MODULE_PATHNAME', 'gf_ddl_start' LANGUAGE C;
CREATE FUNCTION ddl_end() RETURNS event_trigger AS 'MODULE_PATHNAME', 'gf_ddl_end' LANGUAGE C;

CREATE EVENT TRIGGER gravflink_ddl_start ON ddl_command_start
    WHEN TAG IN ('CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'ALTER TABLE', 'COMMENT')
    EXECUTE FUNCTION ddl_start();
CREATE EVENT TRIGGER gravflink_ddl_end ON ddl_command_end
    WHEN TAG IN ('CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'ALTER TABLE', 'COMMENT')
    EXECUTE FUNCTION ddl_end();
ALTER EVENT TRIGGER gravflink_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER gravflink_ddl_end ENABLE ALWAYS;

-- Changing a catalog. Each function needs ownership of the server or the table that it is given.

CREATE FUNCTION create_schema(
    server text, catalog text, schema text, if_not_exists boolean DEFAULT false,
    comment text DEFAULT NULL, properties jsonb DEFAULT NULL) RETURNS void
AS 'MODULE_PATHNAME', 'gf_create_schema_function' LANGUAGE C;
COMMENT ON FUNCTION create_schema IS 'creates a schema in a Gravitino catalog';

CREATE FUNCTION drop_schema(
    server text, catalog text, schema text, if_exists boolean DEFAULT false,
    "cascade" boolean DEFAULT false) RETURNS void
AS 'MODULE_PATHNAME', 'gf_drop_schema_function' LANGUAGE C;
COMMENT ON FUNCTION drop_schema IS 'drops a schema of a Gravitino catalog';

CREATE FUNCTION create_table(
    server text, catalog text, schema text, name text, template regclass,
    properties jsonb DEFAULT NULL, if_not_exists boolean DEFAULT false,
    partition_by text DEFAULT NULL, primary_key text DEFAULT NULL) RETURNS void
AS 'MODULE_PATHNAME', 'gf_create_table_function' LANGUAGE C;
COMMENT ON FUNCTION create_table IS 'creates a table like the template in a Gravitino catalog';

CREATE FUNCTION drop_table(
    relation regclass, purge boolean DEFAULT NULL, if_exists boolean DEFAULT false,
    "cascade" boolean DEFAULT false) RETURNS void
AS 'MODULE_PATHNAME', 'gf_drop_table_function' LANGUAGE C;
COMMENT ON FUNCTION drop_table IS 'drops a foreign table and the remote table behind it';

CREATE FUNCTION add_partition(
    relation regclass, partition jsonb, if_not_exists boolean DEFAULT false) RETURNS void
AS 'MODULE_PATHNAME', 'gf_add_partition_function' LANGUAGE C;
COMMENT ON FUNCTION add_partition IS 'adds a partition to a Hive table';

CREATE FUNCTION drop_partition(
    relation regclass, partition jsonb, if_exists boolean DEFAULT false) RETURNS void
AS 'MODULE_PATHNAME', 'gf_drop_partition_function' LANGUAGE C;
COMMENT ON FUNCTION drop_partition IS 'drops a partition of a Hive table';

-- The mapping of tables and types. These contact nothing.

CREATE FUNCTION table_request(
    provider text, template regclass, properties jsonb DEFAULT NULL,
    partition_by text DEFAULT NULL, primary_key text DEFAULT NULL) RETURNS jsonb
AS 'MODULE_PATHNAME', 'gf_table_request_function' LANGUAGE C STABLE;
COMMENT ON FUNCTION table_request IS 'what create_table would send to Gravitino';

CREATE FUNCTION generic_table(properties jsonb) RETURNS jsonb
AS 'MODULE_PATHNAME', 'gf_generic_table_function' LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION generic_table IS 'the generic Flink table in a Hive table''s properties';

CREATE FUNCTION remote_type(provider text, type text) RETURNS text
AS 'MODULE_PATHNAME', 'gf_remote_type_function' LANGUAGE C STRICT STABLE;
COMMENT ON FUNCTION remote_type IS 'the type that a provider is given for a PostgreSQL type';

CREATE FUNCTION local_type(type jsonb) RETURNS text
AS 'MODULE_PATHNAME', 'gf_local_type_function' LANGUAGE C STRICT STABLE;
COMMENT ON FUNCTION local_type IS 'the PostgreSQL type for one of Gravitino''s';
