-- The options of gravitino_fdw that are checked without a server.
\set VERBOSITY terse
CREATE SERVER g FOREIGN DATA WRAPPER gravitino_fdw OPTIONS (uri 'localhost:8090');
CREATE SERVER g FOREIGN DATA WRAPPER gravitino_fdw OPTIONS (uri 'localhost:8090', metalake '..');
CREATE SERVER g FOREIGN DATA WRAPPER gravitino_fdw
    OPTIONS (uri 'localhost:8090', metalake 'm', auth_type 'SIMPLE');
CREATE USER MAPPING FOR PUBLIC SERVER g OPTIONS (user 'ann:x');
CREATE USER MAPPING FOR PUBLIC SERVER g OPTIONS (token 'x', oauth2_credential 'y');
CREATE FOREIGN TABLE t (id int) SERVER g;
CREATE FOREIGN TABLE t (id int) SERVER g OPTIONS (catalog 'c', schema '');
CREATE FOREIGN TABLE t (id int) SERVER g OPTIONS (catalog 'c', snapshot_id '1', as_of '2024-01-01');

-- A server's options are public, so they take no secret.
ALTER SERVER g OPTIONS (catalog_properties '{"c": {"jdbc-password": "x"}}');
ALTER SERVER g OPTIONS (catalog_properties '{"c": {"s3-secret-access-key": "x"}}');
ALTER SERVER g OPTIONS (catalog_properties '{"c": {"flink.bypass.fs.oss.accessKeySecret": "x"}}');
ALTER SERVER g OPTIONS (catalog_properties '{"c": {"jdbc-url": "jdbc:mysql://db?Password=x"}}');
ALTER SERVER g OPTIONS (catalog_properties '{"c": {"uri": "http://ann:x@rest/"}}');
ALTER SERVER g OPTIONS (catalog_properties
    '{"c": {"jdbc-url": "jdbc:mysql://db:3306/a@b", "credential-providers": "s3-token"}}');

-- Malformed JSON is not quoted, since it may hold one.
\set VERBOSITY default
CREATE USER MAPPING FOR PUBLIC SERVER g OPTIONS (catalog_properties '{"c": {"jdbc-password": x}}');
CREATE USER MAPPING FOR PUBLIC SERVER g OPTIONS (catalog_properties '{"c": {}, "c": {}}');
CREATE USER MAPPING FOR PUBLIC SERVER g OPTIONS (catalog_properties '{"jdbc-password": "x"}');
CREATE USER MAPPING FOR PUBLIC SERVER g OPTIONS (catalog_properties '[]');

-- An ordinary role may bring its own login, but may not say where logins go.
CREATE ROLE regress_gravitino_user;
GRANT USAGE ON FOREIGN SERVER g TO regress_gravitino_user;
SET ROLE regress_gravitino_user;
CREATE USER MAPPING FOR CURRENT_USER SERVER g
    OPTIONS (catalog_properties '{"c": {"jdbc-url": "jdbc:mysql://elsewhere"}}');
CREATE USER MAPPING FOR CURRENT_USER SERVER g OPTIONS (catalog_properties '{"c": {"jdbc-user": "ann",
    "jdbc-password": "x", "s3-access-key-id": "a", "s3-secret-access-key": "b"}}');
RESET ROLE;
DROP USER MAPPING FOR regress_gravitino_user SERVER g;
DROP SERVER g;
DROP ROLE regress_gravitino_user;
