-- Options are checked as they are set, and no remote is contacted.
\set SHOW_CONTEXT never
CREATE SERVER yt FOREIGN DATA WRAPPER ytsaurus_fdw OPTIONS (proxy '127.0.0.1:1');
CREATE FOREIGN TABLE t (id int) SERVER yt OPTIONS (path '//tmp/t');

-- Unknown, misplaced, repeated and missing ones
ALTER SERVER yt OPTIONS (ADD conect_timeout '1s');
ALTER FOREIGN TABLE t OPTIONS (ADD token 'secret');
ALTER FOREIGN TABLE t OPTIONS (ADD "request-timeout" '1s');
ALTER FOREIGN TABLE t ALTER id OPTIONS (ADD fetch_size '1');
ALTER FOREIGN TABLE t OPTIONS (ADD "lookup.async" 'true', ADD lookup_async 'false');
CREATE USER MAPPING FOR PUBLIC SERVER yt OPTIONS (user 'a', username 'b');
CREATE SERVER lake FOREIGN DATA WRAPPER gravitino_fdw OPTIONS (uri 'http://127.0.0.1:1');
ALTER FOREIGN DATA WRAPPER ytsaurus_fdw OPTIONS (ADD proxy 'x');

-- Values, as people type them and as they go wrong
CREATE FUNCTION try(object text, name text, value text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE format('ALTER %s OPTIONS (ADD %I %L)', object, name, value);
    EXECUTE format('ALTER %s OPTIONS (DROP %I)', object, name);
    RETURN 'accepted';
EXCEPTION WHEN fdw_invalid_attribute_value THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN hint;
END $$;
SELECT value, try('SERVER yt', 'metadata_ttl', value)
FROM unnest(ARRAY['1h', '10 min', '500 ms', ' 30 Seconds ', '1.5s', '2 d', '250 millis', '00:05:00',
                  'PT10S', '0', '10', '-1s', '1 month', 'soon', '']) value;
SELECT name, value, try('FOREIGN TABLE t', name, value)
FROM (VALUES ('Lookup-Method', 'SELECT'), ('lookup_method', 'scan'), ('lookup.async', ' TRUE '),
             ('updatable', 'maybe'), ('fetch_size', ' 100 '), ('fetch_size', '0'),
             ('fetch_size', '1,000'), ('primary_key', 'a, "b, c"'), ('primary_key', 'a,,b'),
             ('primary_key', '"a')) AS cases (name, value);
ALTER SERVER yt OPTIONS (SET proxy 'file:///etc');
ALTER SERVER yt OPTIONS (SET proxy 'http://ann:secret@127.0.0.1:1');

-- The server's own files are for superusers.
CREATE ROLE regress_gravflink_owner;
GRANT USAGE ON FOREIGN DATA WRAPPER ytsaurus_fdw TO regress_gravflink_owner;
SET ROLE regress_gravflink_owner;
CREATE SERVER own FOREIGN DATA WRAPPER ytsaurus_fdw OPTIONS (proxy '127.0.0.1:1', tls_ca_file '/ca.pem');
RESET ROLE;

DROP OWNED BY regress_gravflink_owner;
DROP ROLE regress_gravflink_owner;
DROP FUNCTION try;
DROP FOREIGN TABLE t;
DROP SERVER yt;
