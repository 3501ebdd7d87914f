-- The SQL that Oracle and SQL Server are sent, through a wrapper that has no remote behind it.
-- Neither server has run it. The comments name the pages that it was checked against.
\pset format unaligned
\pset tuples_only on
\set VERBOSITY terse

CREATE FUNCTION gravflink_preview_validator(text[], oid) RETURNS void
    LANGUAGE c STRICT AS '$libdir/gravflink', 'gf_fdw_validator';
CREATE FOREIGN DATA WRAPPER preview
    HANDLER gravflink.fdw_handler VALIDATOR gravflink_preview_validator;
CREATE SERVER preview FOREIGN DATA WRAPPER preview OPTIONS (dialect 'oracle');
CREATE USER MAPPING FOR CURRENT_USER SERVER preview;
CREATE FOREIGN TABLE item (
    id bigint NOT NULL, line int OPTIONS (column_name 'odd ]name'), name varchar(20), code char(3),
    price numeric(8, 2), weight float8, day date, at timestamp(3)
) SERVER preview OPTIONS (primary_key 'id, line');
CREATE TEMPORARY TABLE wanted AS SELECT n AS id, n * 10 AS line FROM generate_series(1, 2) n;
ANALYZE wanted;

CREATE FUNCTION sent(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE 'EXPLAIN (VERBOSE, COSTS OFF) ' || query LOOP
        IF line ~ 'Remote SQL|Kept Local' THEN
            RETURN NEXT trim(line);
        END IF;
    END LOOP;
END $$;

CREATE VIEW conditions AS
SELECT sent('SELECT id FROM item WHERE ' || condition) FROM unnest(ARRAY[
    'id = 1 AND NOT (line < -2 OR line IS NULL)',
    'id IN (1, 2, NULL) AND line NOT IN (3, 4)',
    'price < 9.995',
    'price = 9.995',
    $$price < 'NaN'$$,
    $$day >= '2024-02-29' AND day < 'infinity'$$,
    $$at > '2024-02-29 12:00:00.1234'$$,
    $$name = 'it''s a\b'$$,
    $$name <> 'a'$$,
    $$code = 'a '$$,
    'weight > 1',
    'id + 1 > 2'
]) condition;

CREATE VIEW writes AS
SELECT sent(statement) FROM unnest(ARRAY[
    'INSERT INTO item (id, name, line) VALUES (1, NULL, 2)',
    'INSERT INTO item (id, line) VALUES (1, 2)',
    'INSERT INTO item (id, line) VALUES (1, 2) ON CONFLICT DO NOTHING',
    'INSERT INTO item DEFAULT VALUES',
    'UPDATE item SET price = 1, day = NULL WHERE id = 1',
    'DELETE FROM item WHERE id = 1'
]) statement;

-- Oracle Database SQL Language Reference: "Database Object Naming Rules", "Literals" (for DATE),
-- "IN Condition", and SELECT's row_limiting_clause, which cannot stand with for_update_clause.
TABLE conditions;
SELECT sent('SELECT count(*) FROM item');
SELECT sent('SELECT id FROM item LIMIT 5');
SELECT sent('SELECT id FROM item LIMIT 5 OFFSET 10');
SELECT sent('SELECT id FROM item LIMIT 5 FOR UPDATE OF item') ~ 'app"."item" FOR UPDATE$';
SELECT name FROM wanted JOIN item USING (id, line) WHERE day = '2024-02-29';

-- "MERGE", whose update may not assign a column of its ON condition.
TABLE writes;

-- "Expression Lists": one may have 1,000 items.
SELECT regexp_replace(sql, '(\d+), [\d, ]+, (\d+)', '\1 .. \2', 'g')
FROM sent(format('SELECT id FROM item WHERE id = ANY (%L)', ARRAY(SELECT generate_series(1, 1500)))) sql;

-- Transact-SQL reference: "Constants", "Backslash (Line Continuation)",
-- "COUNT_BIG", "TOP" and "Table hints". It has no row values.
ALTER SERVER preview OPTIONS (SET dialect 'sqlserver');
TABLE conditions;
SELECT sent('SELECT count(*) FROM item');
SELECT sent('SELECT id FROM item LIMIT 5');
SELECT sent('SELECT id FROM item LIMIT 5 OFFSET 10');
SELECT sent('SELECT id FROM item LIMIT 5 FOR UPDATE OF item') ~ 'TOP \(5\) .* WITH \(UPDLOCK\)$';
SELECT name FROM wanted JOIN item USING (id, line) WHERE day = '2024-02-29';

-- "MERGE", which must end in a semicolon, and "Table value constructor".
TABLE writes;

-- The other dialects are tested on their servers. This is for comparison.
ALTER SERVER preview OPTIONS (SET dialect 'mysql');
TABLE conditions;

-- Nothing can be written, and only a superuser can look.
INSERT INTO item (id, line) VALUES (1, 2);
DELETE FROM item;
TRUNCATE item;
ANALYZE item;
CREATE USER MAPPING FOR PUBLIC SERVER preview;
SET ROLE pg_read_all_data;
EXPLAIN SELECT id FROM item;
RESET ROLE;

SET client_min_messages = warning;
DROP VIEW conditions, writes;
DROP FUNCTION sent, gravflink_preview_validator CASCADE;
