\echo Use "CREATE EXTENSION gravflink" to load this file. \quit

GRANT USAGE ON SCHEMA gravflink TO PUBLIC;

CREATE FUNCTION fdw_handler() RETURNS fdw_handler
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'gf_fdw_handler';

-- A validator's name tells which wrapper a server belongs to.
CREATE FUNCTION gravitino_fdw_validator(options text[], catalog oid) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'gf_fdw_validator';
CREATE FUNCTION ytsaurus_fdw_validator(options text[], catalog oid) RETURNS void
    LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'gf_fdw_validator';

CREATE FOREIGN DATA WRAPPER gravitino_fdw HANDLER fdw_handler VALIDATOR gravitino_fdw_validator;
CREATE FOREIGN DATA WRAPPER ytsaurus_fdw HANDLER fdw_handler VALIDATOR ytsaurus_fdw_validator;

CREATE FUNCTION check_server(server text)
RETURNS TABLE (name text, object text, ok boolean, detail text, remedy text)
AS 'MODULE_PATHNAME', 'gf_check_server' LANGUAGE C STRICT;
COMMENT ON FUNCTION check_server IS 'tries each thing that queries through a server need';

