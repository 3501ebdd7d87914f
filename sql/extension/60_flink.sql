
-- Flink.

CREATE FUNCTION flink_catalog_ddl(server text, catalog text) RETURNS text
AS 'MODULE_PATHNAME', 'gf_flink_catalog_ddl' LANGUAGE C STRICT;
COMMENT ON FUNCTION flink_catalog_ddl IS 'a Gravitino catalog as Flink''s CREATE CATALOG, with its logins masked';
