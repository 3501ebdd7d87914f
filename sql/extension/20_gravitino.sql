
-- Browsing a Gravitino server. Each function needs USAGE on the server.

CREATE FUNCTION catalogs(server text)
RETURNS TABLE (name text, type text, provider text, comment text)
AS 'MODULE_PATHNAME', 'gf_catalogs' LANGUAGE C STRICT;
COMMENT ON FUNCTION catalogs IS 'the catalogs of a Gravitino server';

CREATE FUNCTION schemas(server text, catalog text) RETURNS TABLE (name text)
AS 'MODULE_PATHNAME', 'gf_schemas' LANGUAGE C STRICT;
COMMENT ON FUNCTION schemas IS 'the schemas of a Gravitino catalog';

CREATE FUNCTION tables(server text, catalog text, schema text) RETURNS TABLE (name text)
AS 'MODULE_PATHNAME', 'gf_tables' LANGUAGE C STRICT;
COMMENT ON FUNCTION tables IS 'the tables of a Gravitino schema';

-- The mapping of catalog properties.

CREATE FUNCTION flink_properties(provider text, properties jsonb) RETURNS jsonb
AS 'MODULE_PATHNAME', 'gf_flink_properties' LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION flink_properties IS 'a Gravitino catalog''s properties under Flink''s names';

CREATE FUNCTION gravitino_properties(provider text, properties jsonb) RETURNS jsonb
AS 'MODULE_PATHNAME', 'gf_gravitino_properties' LANGUAGE C STRICT IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION gravitino_properties IS 'a Flink catalog''s options under Gravitino''s names';
