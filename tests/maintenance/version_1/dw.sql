BEGIN TRANSACTION;
CREATE TABLE appended (id integer, updated_at datetime);
INSERT INTO "appended" VALUES(1,'2025-01-01 09:00:00');
INSERT INTO "appended" VALUES(2,'2025-01-02 09:00:00');
CREATE TABLE `syncdeck_receipts` (
  `receipt` TEXT NOT NULL,
  `outcome` TEXT NOT NULL,
  PRIMARY KEY (`receipt`)
);
CREATE TABLE `upserted` (
  `id` INTEGER NOT NULL,
  `updated_at` datetime,
  PRIMARY KEY (`id`)
);
INSERT INTO "upserted" VALUES(1,'2025-01-01 09:00:00');
INSERT INTO "upserted" VALUES(2,'2025-01-02 09:00:00');
CREATE TABLE windowed (id integer, updated_at datetime);
INSERT INTO "windowed" VALUES(1,'2025-01-01 09:00:00');
INSERT INTO "windowed" VALUES(2,'2025-01-02 09:00:00');
COMMIT;
