CREATE PROCEDURE import_catalog(server text, catalog text, prefix text DEFAULT NULL,
                                schemas text[] DEFAULT NULL, grant_to text DEFAULT NULL,
                                dry_run boolean DEFAULT false)
AS 'MODULE_PATHNAME', 'gf_import_catalog' LANGUAGE C;
COMMENT ON PROCEDURE import_catalog IS
    'imports a Gravitino catalog or a Cypress tree, and when run again follows its changes';

