
-- The views of a Gravitino catalog. Listing needs USAGE on the server, and the rest its ownership.

CREATE FUNCTION views(server text, catalog text, schema text)
RETURNS TABLE (name text, dialect text, problem text)
AS 'MODULE_PATHNAME', 'gf_views' LANGUAGE C STRICT;
COMMENT ON FUNCTION views IS 'the views of a Gravitino schema, and why any cannot be imported';

CREATE FUNCTION translate_view(view jsonb, to_flink boolean DEFAULT false)
RETURNS TABLE (dialect text, sql text, problem text)
AS 'MODULE_PATHNAME', 'gf_translate_view' LANGUAGE C STRICT;
COMMENT ON FUNCTION translate_view IS 'a view''s translation, with local tables for the remote ones';

CREATE FUNCTION create_view(
    server text, catalog text, schema text, name text, query text, replace boolean DEFAULT false)
RETURNS void AS 'MODULE_PATHNAME', 'gf_create_view' LANGUAGE C STRICT;
COMMENT ON FUNCTION create_view IS 'creates or replaces a view in a Gravitino catalog';

CREATE FUNCTION rename_view(server text, catalog text, schema text, name text, new_name text)
RETURNS void AS 'MODULE_PATHNAME', 'gf_rename_view' LANGUAGE C STRICT;
COMMENT ON FUNCTION rename_view IS 'renames a view of a Gravitino catalog';

CREATE FUNCTION drop_view(
    server text, catalog text, schema text, name text, if_exists boolean DEFAULT false)
RETURNS void AS 'MODULE_PATHNAME', 'gf_drop_view' LANGUAGE C STRICT;
COMMENT ON FUNCTION drop_view IS 'drops a view of a Gravitino catalog';
