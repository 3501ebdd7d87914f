CREATE EXTENSION gravflink;
CREATE SCHEMA sales; CREATE SCHEMA shop;

-- A schema of a Gravitino catalog. Behind this one is another PostgreSQL.
CREATE SERVER lake FOREIGN DATA WRAPPER gravitino_fdw
  OPTIONS (uri '{GRAVITINO_URI}', metalake '{METALAKE}');
CREATE USER MAPPING FOR CURRENT_USER SERVER lake OPTIONS (user 'ann');
IMPORT FOREIGN SCHEMA "shop.sales" FROM SERVER lake INTO sales;

-- A YTsaurus directory.
CREATE SERVER yt FOREIGN DATA WRAPPER ytsaurus_fdw OPTIONS (proxy '{YT_PROXY}');
CREATE USER MAPPING FOR CURRENT_USER SERVER yt OPTIONS (token '{YT_TOKEN}');
IMPORT FOREIGN SCHEMA "//home/shop" FROM SERVER yt INTO shop;

SELECT o.id, u.name FROM sales.orders o JOIN shop.users u ON u.id = o.user_id;
-- Only the users that these orders name were fetched, with their keys sent in a batch.
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF)
SELECT o.id, u.name FROM sales.orders o JOIN shop.users u ON u.id = o.user_id;
-- The same server shows a MariaDB database and an Iceberg table.
CREATE SCHEMA inventory; CREATE SCHEMA web;
IMPORT FOREIGN SCHEMA "stock.inventory" FROM SERVER lake INTO inventory;
IMPORT FOREIGN SCHEMA "events.web" FROM SERVER lake INTO web;

SELECT p.title, p.price, count(*) AS clicks
FROM web.clicks c JOIN inventory.products p ON p.id = c.product_id
WHERE c.day >= '2026-03-15' GROUP BY 1, 2 ORDER BY clicks DESC;
