BEGIN TRANSACTION;
CREATE TABLE orders (id integer primary key, updated_at datetime);
INSERT INTO "orders" VALUES(1,'2025-01-01 09:00:00');
INSERT INTO "orders" VALUES(2,'2025-01-02 09:00:00');
COMMIT;
