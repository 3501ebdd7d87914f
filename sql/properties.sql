-- The mapping of catalog properties. Each value names its key, so a row shows one rule.
\pset format unaligned
\pset tuples_only on
CREATE FUNCTION pg_temp.named(keys text[]) RETURNS jsonb
    RETURN (SELECT jsonb_object_agg(key, key) FROM unnest(keys) key);
CREATE FUNCTION pg_temp.to_flink(provider text, VARIADIC keys text[]) RETURNS SETOF text
BEGIN ATOMIC
    SELECT value || ' > ' || key
    FROM jsonb_each_text(gravflink.flink_properties(provider, pg_temp.named(keys)))
    ORDER BY value COLLATE "C";
END;
CREATE FUNCTION pg_temp.to_gravitino(provider text, VARIADIC keys text[]) RETURNS SETOF text
BEGIN ATOMIC
    SELECT value || ' > ' || key
    FROM jsonb_each_text(gravflink.gravitino_properties(provider, pg_temp.named(keys)))
    ORDER BY value COLLATE "C";
END;

-- Hive
SELECT pg_temp.to_flink('hive', 'metastore.uris', 's3-access-key-id', 's3-secret-access-key',
    'flink.bypass.default-database', 'flink.bypass.hive-conf-dir', 'flink.bypass.hive-version',
    'flink.bypass.hadoop-conf-dir', 'hadoop.a', 'dfs.a', 'fs.a', 'hive.a', 'flink.bypass.hadoop.b',
    'flink.bypass.dfs.b', 'flink.bypass.fs.b', 'flink.bypass.hive.b',
    'flink.bypass.type', 'type', 'in-use', 'hive-version', 'gravitino.bypass.hive.c');
SELECT pg_temp.to_gravitino('hive', 'hive.metastore.uris', 'hive-conf-dir', 'fs.s3a.access.key',
    'type', 'flink.bypass.hive-version');
SELECT pg_temp.to_flink('hive', 'metastore.uris', 'flink.bypass.clients');
SELECT pg_temp.to_flink('hive', 'hive.a');

-- Iceberg
SELECT pg_temp.to_flink('lakehouse-iceberg', 'catalog-backend', 'uri', 'warehouse', 'io-impl',
    'jdbc-driver', 'jdbc-user', 'jdbc-password', 'jdbc-schema-version', 'catalog-backend-name',
    'catalog-backend-impl', 's3-endpoint', 's3-access-key-id', 's3-secret-access-key',
    's3-path-style-access', 's3-region', 'oss-endpoint', 'oss-access-key-id',
    'oss-secret-access-key', 'azure-storage-account-name', 'azure-storage-account-key',
    'data-access', 'rest-client-connection-timeout-ms', 'rest-client-socket-timeout-ms',
    'table-metadata-cache-impl', 'table-metadata-cache-capacity',
    'table-metadata-cache-expire-minutes', 'flink.bypass.clients',
    'flink.bypass.type', 'in-use', 'hadoop.a', 'metastore.uris');
SELECT pg_temp.to_gravitino('lakehouse-iceberg', 'catalog-backend', 'catalog-type', 'uri',
    'warehouse', 'io-impl', 'jdbc-driver', 'jdbc.user', 'jdbc.password', 'jdbc.schema-version',
    'catalog-backend-name', 'catalog-backend-impl', 's3.endpoint', 's3.access-key-id',
    's3.secret-access-key', 's3.path-style-access', 'client.region', 'oss.endpoint',
    'client.access-key-id', 'client.access-key-secret', 'adls.auth.shared-key.account.name',
    'adls.auth.shared-key.account.key', 'header.X-Iceberg-Access-Delegation',
    'rest.client.connection-timeout-ms', 'rest.client.socket-timeout-ms',
    'table-metadata-cache-impl', 'table-metadata-cache-capacity',
    'table-metadata-cache-expire-minutes', 'clients');

-- Paimon
SELECT pg_temp.to_flink('lakehouse-paimon', 'catalog-backend', 'uri', 'warehouse', 'jdbc-driver',
    'jdbc-user', 'jdbc-password', 'catalog-backend-name', 's3-endpoint', 's3-access-key-id',
    's3-secret-access-key', 'oss-endpoint', 'oss-access-key-id', 'oss-secret-access-key',
    'flink.bypass.lock.enabled', 'io-impl', 's3-region');
SELECT pg_temp.to_gravitino('lakehouse-paimon', 'metastore', 'uri', 'warehouse', 'jdbc-driver',
    'jdbc.user', 'jdbc.password', 'catalog-backend-name', 's3.endpoint', 's3.access-key',
    's3.secret-key', 'fs.oss.endpoint', 'fs.oss.accessKeyId', 'fs.oss.accessKeySecret',
    'lock.enabled');
SELECT pg_temp.to_gravitino('lakehouse-paimon', 'catalog-backend');

-- JDBC
SELECT pg_temp.to_flink('jdbc-mysql', 'jdbc-url', 'jdbc-user', 'jdbc-password',
    'flink.bypass.default-database', 'jdbc-driver', 'jdbc-database');
SELECT pg_temp.to_gravitino('jdbc-mysql', 'base-url', 'username', 'password', 'driver',
    'default-database');
SELECT gravflink.gravitino_properties(provider, '{}')
FROM unnest('{jdbc-mysql, jdbc-postgresql, jdbc-oracle}'::text[]) provider;
SELECT gravflink.flink_properties('jdbc-postgresql', jsonb_build_object('jdbc-url', url))
FROM unnest(ARRAY['jdbc:postgresql://db:5432/shop?ssl=true', 'jdbc:mysql://db', 'jdbc:mysql://db/',
    'jdbc:mysql://db:3306?useSSL=true', 'jdbc:postgresql://[::1]:5432/shop',
    'jdbc:postgresql://a:1,b:2/shop', 'jdbc:sqlserver://db:1433;encrypt=true']) url;
SELECT pg_temp.to_flink('jdbc-mysql', 'jdbc-user');

-- A bypass key wins, whichever comes first.
SELECT pg_temp.to_flink('lakehouse-iceberg', 'uri', 'flink.bypass.uri',
    'catalog-backend', 'flink.bypass.catalog-type');
SELECT pg_temp.to_flink('jdbc-mysql', 'jdbc-url', 'flink.bypass.base-url');
SELECT pg_temp.to_flink('hive', 'metastore.uris', 'flink.bypass.hive.metastore.uris',
    'fs.a', 'flink.bypass.fs.a');

-- Values and bad input
SELECT gravflink.flink_properties('Lakehouse-Iceberg',
    '{"s3-path-style-access": true, "flink.bypass.clients": 4, "uri": null, "warehouse": "é\"\\"}');
SELECT gravflink.flink_properties('kafka', '{}');
SELECT gravflink.flink_properties('hive', '[]');
SELECT gravflink.gravitino_properties('hive', '{"a": {"b": "c"}}');
