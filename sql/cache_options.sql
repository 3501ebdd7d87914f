-- The options of lookup caches.
\set VERBOSITY terse
CREATE SERVER y FOREIGN DATA WRAPPER ytsaurus_fdw OPTIONS (proxy 'localhost:8000');
CREATE FOREIGN TABLE t (id int) SERVER y OPTIONS (path '//tmp/t');

-- Each of these needs another.
ALTER FOREIGN TABLE t OPTIONS (lookup_cache 'partial');
ALTER FOREIGN TABLE t OPTIONS (lookup_cache 'full');
ALTER FOREIGN TABLE t OPTIONS (lookup_cache 'full', lookup_full_cache_reload_strategy 'timed');
ALTER FOREIGN TABLE t OPTIONS (lookup_partial_cache_max_rows '10');
ALTER FOREIGN TABLE t OPTIONS (lookup_cache 'partial', lookup_partial_cache_max_rows '10',
    lookup_full_cache_periodic_reload_interval '1h');

-- Bad values
ALTER FOREIGN TABLE t OPTIONS (lookup_cache 'lru');
ALTER FOREIGN TABLE t OPTIONS (lookup_cache 'partial', lookup_partial_cache_max_rows '0');
ALTER FOREIGN TABLE t OPTIONS (lookup_cache 'partial', lookup_partial_cache_expire_after_write '0 s');
ALTER FOREIGN TABLE t OPTIONS (lookup_cache 'partial', lookup_partial_cache_expire_after_access 'soon');

-- Flink's spellings, and those of the YTsaurus connector's manual, are one option.
ALTER FOREIGN TABLE t OPTIONS ("lookup.cache" 'FULL',
    "lookup.full-cache.periodic-reload.interval" '1h',
    "lookup.full-cache.periodic-reload.schedule-mode" 'FIXED_RATE');
ALTER FOREIGN TABLE t OPTIONS ("lookup.full-cache.periodic-reload-interval" '1h');

-- Times of day
ALTER FOREIGN TABLE t OPTIONS ("lookup.full-cache.reload-strategy" 'TIMED',
    "lookup.full-cache.timed-reload-iso-time" '10:15');
ALTER FOREIGN TABLE t OPTIONS (SET "lookup.full-cache.timed-reload-iso-time" '10:15:30.5Z');
ALTER FOREIGN TABLE t OPTIONS (SET "lookup.full-cache.timed-reload-iso-time" '10:15+07:00');
ALTER FOREIGN TABLE t OPTIONS (SET "lookup.full-cache.timed-reload-iso-time" '10:15-0330');
ALTER FOREIGN TABLE t OPTIONS (SET "lookup.full-cache.timed-reload-iso-time" '24:00');
ALTER FOREIGN TABLE t OPTIONS (SET "lookup.full-cache.timed-reload-iso-time" '10');
ALTER FOREIGN TABLE t OPTIONS (SET "lookup.full-cache.timed-reload-iso-time" '10:15 pm');

-- A cache can be switched off with its options left in place.
ALTER FOREIGN TABLE t OPTIONS (SET "lookup.cache" 'NONE');

SELECT gravflink.reset_caches();
SELECT count(*) FROM gravflink.stat_caches;
DROP SERVER y CASCADE;
