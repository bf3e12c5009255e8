BEGIN TRANSACTION;
CREATE TABLE "alerts_affected" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "since" datetime NOT NULL, "told" bool NOT NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "incident_id" bigint NOT NULL REFERENCES "alerts_incident" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "alerts_channel" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(200) NOT NULL UNIQUE, "kind" varchar(30) NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)), "sealed_secrets" text NOT NULL, "enabled" bool NOT NULL);
CREATE TABLE "alerts_channel_projects" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "channel_id" bigint NOT NULL REFERENCES "alerts_channel" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "alerts_delivery" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "recipient" varchar(320) NOT NULL, "title" text NOT NULL, "body" text NOT NULL, "is_good_news" bool NOT NULL, "created_at" datetime NOT NULL, "due_at" datetime NULL, "sent_at" datetime NULL, "attempts" integer unsigned NOT NULL CHECK ("attempts" >= 0), "error" text NOT NULL, "channel_id" bigint NOT NULL REFERENCES "alerts_channel" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "alerts_incident" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(10) NOT NULL, "cause" text NOT NULL, "link" varchar(200) NOT NULL, "opened_at" datetime NOT NULL, "closed_at" datetime NULL, "datasource_id" bigint NULL REFERENCES "datasources_datasource" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_group" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(150) NOT NULL UNIQUE);
CREATE TABLE "auth_group_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_permission" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "content_type_id" integer NOT NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "codename" varchar(100) NOT NULL, "name" varchar(255) NOT NULL);
CREATE TABLE "auth_user" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "password" varchar(128) NOT NULL, "last_login" datetime NULL, "is_superuser" bool NOT NULL, "username" varchar(150) NOT NULL UNIQUE, "last_name" varchar(150) NOT NULL, "email" varchar(254) NOT NULL, "is_staff" bool NOT NULL, "is_active" bool NOT NULL, "date_joined" datetime NOT NULL, "first_name" varchar(150) NOT NULL);
INSERT INTO "auth_user" VALUES(1,'!vi5BuycjbELuz6U4nOcFyDMUXrOvx1BKdR8zcuGM',NULL,0,'mia','','',0,1,'2027-01-04 12:10:42.447085','');
CREATE TABLE "auth_user_groups" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_user_user_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "axes_accessattempt" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "get_data" text NOT NULL, "post_data" text NOT NULL, "failures_since_start" integer unsigned NOT NULL CHECK ("failures_since_start" >= 0));
CREATE TABLE "axes_accessattemptexpiration" ("access_attempt_id" integer NOT NULL PRIMARY KEY REFERENCES "axes_accessattempt" ("id") DEFERRABLE INITIALLY DEFERRED, "expires_at" datetime NOT NULL);
CREATE TABLE "axes_accessfailurelog" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "locked_out" bool NOT NULL);
CREATE TABLE "axes_accesslog" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "logout_time" datetime NULL, "session_hash" varchar(64) NOT NULL);
CREATE TABLE "datasources_datasource" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(200) NOT NULL UNIQUE, "kind" varchar(30) NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)), "sealed_secrets" text NOT NULL, "max_runs" smallint unsigned NULL CHECK ("max_runs" >= 0), "created_at" datetime NOT NULL, "updated_at" datetime NOT NULL, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "datasources_datasource" VALUES(1,'shop','sqlite','{"path": "shop.db"}','',NULL,'2027-01-04 12:10:41.824567','2027-01-04 12:10:41.824603',2);
INSERT INTO "datasources_datasource" VALUES(2,'dw','sqlite','{"path": "dw.db"}','',NULL,'2027-01-04 12:10:41.850855','2027-01-04 12:10:41.850897',2);
CREATE TABLE "django_content_type" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app_label" varchar(100) NOT NULL, "model" varchar(100) NOT NULL);
CREATE TABLE "django_migrations" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app" varchar(255) NOT NULL, "name" varchar(255) NOT NULL, "applied" datetime NOT NULL);
INSERT INTO "django_migrations" VALUES(1,'contenttypes','0001_initial','2027-01-04 12:10:37.137592');
INSERT INTO "django_migrations" VALUES(2,'auth','0001_initial','2027-01-04 12:10:37.174388');
INSERT INTO "django_migrations" VALUES(3,'teams','0001_initial','2027-01-04 12:10:37.237814');
INSERT INTO "django_migrations" VALUES(4,'datasources','0001_initial','2027-01-04 12:10:37.266023');
INSERT INTO "django_migrations" VALUES(5,'jobs','0001_initial','2027-01-04 12:10:37.584162');
INSERT INTO "django_migrations" VALUES(6,'alerts','0001_initial','2027-01-04 12:10:37.892120');
INSERT INTO "django_migrations" VALUES(7,'contenttypes','0002_remove_content_type_name','2027-01-04 12:10:37.985710');
INSERT INTO "django_migrations" VALUES(8,'auth','0002_alter_permission_name_max_length','2027-01-04 12:10:38.067233');
INSERT INTO "django_migrations" VALUES(9,'auth','0003_alter_user_email_max_length','2027-01-04 12:10:38.100671');
INSERT INTO "django_migrations" VALUES(10,'auth','0004_alter_user_username_opts','2027-01-04 12:10:38.125949');
INSERT INTO "django_migrations" VALUES(11,'auth','0005_alter_user_last_login_null','2027-01-04 12:10:38.167061');
INSERT INTO "django_migrations" VALUES(12,'auth','0006_require_contenttypes_0002','2027-01-04 12:10:38.167935');
INSERT INTO "django_migrations" VALUES(13,'auth','0007_alter_validators_add_error_messages','2027-01-04 12:10:38.206699');
INSERT INTO "django_migrations" VALUES(14,'auth','0008_alter_user_username_max_length','2027-01-04 12:10:38.243028');
INSERT INTO "django_migrations" VALUES(15,'auth','0009_alter_user_last_name_max_length','2027-01-04 12:10:38.268474');
INSERT INTO "django_migrations" VALUES(16,'auth','0010_alter_group_name_max_length','2027-01-04 12:10:38.342864');
INSERT INTO "django_migrations" VALUES(17,'auth','0011_update_proxy_permissions','2027-01-04 12:10:38.395179');
INSERT INTO "django_migrations" VALUES(18,'auth','0012_alter_user_first_name_max_length','2027-01-04 12:10:38.428588');
INSERT INTO "django_migrations" VALUES(19,'axes','0001_initial','2027-01-04 12:10:38.451434');
INSERT INTO "django_migrations" VALUES(20,'axes','0002_auto_20151217_2044','2027-01-04 12:10:38.617550');
INSERT INTO "django_migrations" VALUES(21,'axes','0003_auto_20160322_0929','2027-01-04 12:10:38.671969');
INSERT INTO "django_migrations" VALUES(22,'axes','0004_auto_20181024_1538','2027-01-04 12:10:38.728985');
INSERT INTO "django_migrations" VALUES(23,'axes','0005_remove_accessattempt_trusted','2027-01-04 12:10:38.749336');
INSERT INTO "django_migrations" VALUES(24,'axes','0006_remove_accesslog_trusted','2027-01-04 12:10:38.765371');
INSERT INTO "django_migrations" VALUES(25,'axes','0007_alter_accessattempt_unique_together','2027-01-04 12:10:38.860147');
INSERT INTO "django_migrations" VALUES(26,'axes','0008_accessfailurelog','2027-01-04 12:10:38.862535');
INSERT INTO "django_migrations" VALUES(27,'axes','0009_add_session_hash','2027-01-04 12:10:38.881330');
INSERT INTO "django_migrations" VALUES(28,'axes','0010_accessattemptexpiration','2027-01-04 12:10:38.896977');
INSERT INTO "django_migrations" VALUES(29,'increments','0001_initial','2027-01-04 12:10:39.058154');
INSERT INTO "django_migrations" VALUES(30,'moving','0001_initial','2027-01-04 12:10:39.110432');
INSERT INTO "django_migrations" VALUES(31,'runs','0001_initial','2027-01-04 12:10:40.577757');
INSERT INTO "django_migrations" VALUES(32,'sessions','0001_initial','2027-01-04 12:10:40.595192');
CREATE TABLE "django_session" ("session_key" varchar(40) NOT NULL PRIMARY KEY, "session_data" text NOT NULL, "expire_date" datetime NOT NULL);
CREATE TABLE "increments_mark" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "source_table" varchar(1001) NOT NULL, "origin" text NOT NULL, "destination" text NOT NULL, "state" text NOT NULL CHECK ((JSON_VALID("state") OR "state" IS NULL)), "was_reset" bool NOT NULL, "version" bigint unsigned NOT NULL CHECK ("version" >= 0), "updated_at" datetime NOT NULL, "mapping_id" bigint NOT NULL REFERENCES "jobs_tablemapping" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_mark_per_table" UNIQUE ("mapping_id", "source_table"));
INSERT INTO "increments_mark" VALUES(1,'orders','1 id','2 orders','{"settled": {"floor": "2", "latest": "2", "seen_at": 1799064642.5937731, "closed": "2", "pending": [], "is_exact": true}, "newest": "2", "tail": {"digest": null, "count": null, "key": ["id"], "runs": [["2", "2"]]}, "nulls": null, "is_waiting": false}',0,1,'2027-01-04 12:10:43.500856',1);
CREATE TABLE "increments_window" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "run_id" bigint NOT NULL, "after" text NULL, "through" text NULL, "is_repeat" bool NOT NULL, "outcome" varchar(10) NOT NULL, "rows" bigint NULL, "receipt" text NOT NULL CHECK ((JSON_VALID("receipt") OR "receipt" IS NULL)), "next_state" text NOT NULL CHECK ((JSON_VALID("next_state") OR "next_state" IS NULL)), "mark_version" bigint unsigned NOT NULL CHECK ("mark_version" >= 0), "created_at" datetime NOT NULL, "mark_id" bigint NOT NULL REFERENCES "increments_mark" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "increments_window" VALUES(1,1,NULL,'2',0,'published',2,'{}','{}',0,'2027-01-04 12:10:42.663489',1);
CREATE TABLE "jobs_columnmapping" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "position" integer unsigned NOT NULL CHECK ("position" >= 0), "origin" varchar(10) NOT NULL, "source" text NOT NULL, "target" varchar(500) NOT NULL, "transforms" text NOT NULL CHECK ((JSON_VALID("transforms") OR "transforms" IS NULL)), "table_id" bigint NOT NULL REFERENCES "jobs_tablemapping" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "jobs_dependency" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "ready_for" datetime NULL, "child_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "parent_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_link_each" UNIQUE ("child_id", "parent_id"));
INSERT INTO "jobs_dependency" VALUES(1,NULL,3,1);
CREATE TABLE "jobs_job" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "version" integer unsigned NOT NULL CHECK ("version" >= 0), "name" varchar(200) NOT NULL UNIQUE, "description" varchar(500) NOT NULL, "engine" varchar(10) NOT NULL, "jvm_memory" integer unsigned NULL CHECK ("jvm_memory" >= 0), "sealed_parameters" text NOT NULL, "raw_json" text NOT NULL, "sealed_raw_secrets" text NOT NULL, "script" text NOT NULL, "channels" smallint unsigned NOT NULL CHECK ("channels" >= 0), "error_limit" integer unsigned NOT NULL CHECK ("error_limit" >= 0), "rows_per_second" integer unsigned NULL CHECK ("rows_per_second" >= 0), "bytes_per_second" integer unsigned NULL CHECK ("bytes_per_second" >= 0), "batch_size" integer unsigned NULL CHECK ("batch_size" >= 0), "source_session_sql" text NOT NULL, "target_session_sql" text NOT NULL, "add_new_columns" bool NOT NULL, "allow_empty" bool NOT NULL, "allow_rounding" bool NOT NULL, "zero_dates_as_null" bool NOT NULL, "direct_writes" bool NOT NULL, "overlap" varchar(10) NOT NULL, "timeout" integer unsigned NULL CHECK ("timeout" >= 0), "stall_limit" integer unsigned NULL CHECK ("stall_limit" >= 0), "retries" smallint unsigned NULL CHECK ("retries" >= 0), "retry_delay" integer unsigned NOT NULL CHECK ("retry_delay" >= 0), "freshness" integer unsigned NULL CHECK ("freshness" >= 0), "worker_group" varchar(50) NOT NULL, "alert_emails" varchar(2000) NOT NULL, "variables" text NOT NULL CHECK ((JSON_VALID("variables") OR "variables" IS NULL)), "time_format" varchar(100) NOT NULL, "first_start_time" datetime NULL, "first_start_id" bigint NOT NULL, "id_query" text NOT NULL, "last_run_id" bigint NULL, "last_status" varchar(12) NOT NULL, "last_cause" text NOT NULL, "last_finished_at" datetime NULL, "last_success_at" datetime NULL, "stale_at" datetime NULL, "findings" text NOT NULL CHECK ((JSON_VALID("findings") OR "findings" IS NULL)), "checked_at" datetime NULL, "created_at" datetime NOT NULL, "updated_at" datetime NOT NULL, "id_source_id" bigint NULL REFERENCES "datasources_datasource" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED, "source_id" bigint NULL REFERENCES "datasources_datasource" ("id") DEFERRABLE INITIALLY DEFERRED, "target_id" bigint NULL REFERENCES "datasources_datasource" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_job" VALUES(1,1,'orders','','builtin',NULL,'','','','',1,0,NULL,NULL,NULL,'','',0,0,0,0,0,'queue',600,3600,NULL,30,NULL,'','','{}','',NULL,0,'',1,'succeeded','','2027-01-04 12:10:43.559245','2027-01-04 12:10:43.559245',NULL,'[]','2027-01-04 12:10:42.389970','2027-01-04 12:10:41.921785','2027-01-04 12:10:41.921810',NULL,2,1,2);
INSERT INTO "jobs_job" VALUES(2,1,'raw','','builtin',NULL,'','{
 "job": {
  "setting": {
   "speed": {
    "channel": 1
   }
  },
  "content": [
   {
    "reader": {
     "name": "streamreader",
     "parameter": {
      "sliceRecordCount": 2,
      "column": [
       {
        "type": "string",
        "value": "hello"
       }
      ]
     }
    },
    "writer": {
     "name": "streamwriter",
     "parameter": {
      "password": "******#1"
     }
    },
    "transformer": []
   }
  ]
 }
}','gAAAAABrO4xCrIkOvaRUMeMV1PE5_3ZflHzzUk8WtbI86TIvD8MgBVdT05_-XO-W7E_xTXhE5JUgXsrJ9C7xM9Uw33-6pYUKTo__TbAY9WqAtN_cFOuYusI=','',1,0,NULL,NULL,NULL,'','',0,0,0,0,0,'queue',NULL,3600,NULL,30,NULL,'','','{}','',NULL,0,'',NULL,'','',NULL,NULL,NULL,'[]','2027-01-04 12:10:42.418768','2027-01-04 12:10:42.131668','2027-01-04 12:10:42.131712',NULL,1,NULL,NULL);
INSERT INTO "jobs_job" VALUES(3,1,'totals','','builtin',NULL,'','','','insert into totals select count(*) from orders',1,0,NULL,NULL,NULL,'','',0,0,0,0,0,'queue',600,3600,NULL,30,NULL,'','','{}','',NULL,0,'',2,'succeeded','','2027-01-04 12:10:44.146704','2027-01-04 12:10:44.146704',NULL,'[]','2027-01-04 12:10:42.435589','2027-01-04 12:10:42.274632','2027-01-04 12:10:42.274708',NULL,2,NULL,2);
CREATE TABLE "jobs_jobversion" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "author" varchar(150) NOT NULL, "created_at" datetime NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)), "sealed_parameters" text NOT NULL, "sealed_raw_secrets" text NOT NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_per_number" UNIQUE ("job_id", "number"));
INSERT INTO "jobs_jobversion" VALUES(1,1,'','2027-01-04 12:10:41.988620','{"name": "orders", "description": "", "engine": "builtin", "jvm_memory": null, "project": "sales", "parameters": {}, "variables": {}, "raw_json": "", "script": "", "source": "shop", "target": "dw", "channels": 1, "error_limit": 0, "rows_per_second": null, "bytes_per_second": null, "batch_size": null, "source_session_sql": "", "target_session_sql": "", "add_new_columns": false, "allow_empty": false, "allow_rounding": false, "zero_dates_as_null": false, "direct_writes": false, "tables": [{"id": 1, "source_schema": "", "source_table": "orders", "query": "", "target_schema": "", "target_table": "orders", "where": "", "mode": "append", "key": [], "split_key": "", "cursor": "id", "look_back": null, "pre_sql": "", "post_sql": "", "columns": []}], "schedule": {"cron": "0 3 * * *", "time_zone": "UTC", "catch_up": "once"}, "after": [], "overlap": "queue", "timeout": 600, "stall_limit": 3600, "retries": null, "retry_delay": 30, "freshness": null, "worker_group": "", "alert_emails": "", "time_format": "", "first_start_time": null, "first_start_id": 0, "id_source": null, "id_query": ""}','','',1);
INSERT INTO "jobs_jobversion" VALUES(2,1,'','2027-01-04 12:10:42.208104','{"name": "raw", "description": "", "engine": "builtin", "jvm_memory": null, "project": "default", "parameters": {}, "variables": {}, "raw_json": "{\n \"job\": {\n  \"setting\": {\n   \"speed\": {\n    \"channel\": 1\n   }\n  },\n  \"content\": [\n   {\n    \"reader\": {\n     \"name\": \"streamreader\",\n     \"parameter\": {\n      \"sliceRecordCount\": 2,\n      \"column\": [\n       {\n        \"type\": \"string\",\n        \"value\": \"hello\"\n       }\n      ]\n     }\n    },\n    \"writer\": {\n     \"name\": \"streamwriter\",\n     \"parameter\": {\n      \"password\": \"******#1\"\n     }\n    },\n    \"transformer\": []\n   }\n  ]\n }\n}", "script": "", "source": null, "target": null, "channels": 1, "error_limit": 0, "rows_per_second": null, "bytes_per_second": null, "batch_size": null, "source_session_sql": "", "target_session_sql": "", "add_new_columns": false, "allow_empty": false, "allow_rounding": false, "zero_dates_as_null": false, "direct_writes": false, "tables": [], "schedule": null, "after": [], "overlap": "queue", "timeout": null, "stall_limit": 3600, "retries": null, "retry_delay": 30, "freshness": null, "worker_group": "", "alert_emails": "", "time_format": "", "first_start_time": null, "first_start_id": 0, "id_source": null, "id_query": ""}','','gAAAAABrO4xCZZpP9i7s8toG69JpVJ3rl74axUr9f9xCqdyVm4TV96YXFyzDqL-VaR6ek_7rcb_OsJZ5qNU9wEF013xZH-w7s5X4Gm2RDskLYej5ziklk14=',2);
INSERT INTO "jobs_jobversion" VALUES(3,1,'','2027-01-04 12:10:42.335048','{"name": "totals", "description": "", "engine": "builtin", "jvm_memory": null, "project": "sales", "parameters": {}, "variables": {}, "raw_json": "", "script": "insert into totals select count(*) from orders", "source": null, "target": "dw", "channels": 1, "error_limit": 0, "rows_per_second": null, "bytes_per_second": null, "batch_size": null, "source_session_sql": "", "target_session_sql": "", "add_new_columns": false, "allow_empty": false, "allow_rounding": false, "zero_dates_as_null": false, "direct_writes": false, "tables": [], "schedule": null, "after": ["orders"], "overlap": "queue", "timeout": 600, "stall_limit": 3600, "retries": null, "retry_delay": 30, "freshness": null, "worker_group": "", "alert_emails": "", "time_format": "", "first_start_time": null, "first_start_id": 0, "id_source": null, "id_query": ""}','','',3);
CREATE TABLE "jobs_schedule" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "cron" varchar(500) NOT NULL, "time_zone" varchar(100) NOT NULL, "paused" bool NOT NULL, "catch_up" varchar(10) NOT NULL, "next_at" datetime NULL, "job_id" bigint NOT NULL UNIQUE REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_schedule" VALUES(1,'0 3 * * *','UTC',0,'once','2027-01-05 03:00:00',1);
CREATE TABLE "jobs_tablemapping" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "position" integer unsigned NOT NULL CHECK ("position" >= 0), "source_schema" varchar(500) NOT NULL, "source_table" varchar(500) NOT NULL, "query" text NOT NULL, "where" text NOT NULL, "target_schema" varchar(500) NOT NULL, "target_table" varchar(500) NOT NULL, "mode" varchar(10) NOT NULL, "key" text NOT NULL CHECK ((JSON_VALID("key") OR "key" IS NULL)), "split_key" varchar(500) NOT NULL, "cursor" varchar(500) NOT NULL, "look_back" integer unsigned NULL CHECK ("look_back" >= 0), "pre_sql" text NOT NULL, "post_sql" text NOT NULL, "depth" integer unsigned NOT NULL CHECK ("depth" >= 0), "new_columns" text NOT NULL CHECK ((JSON_VALID("new_columns") OR "new_columns" IS NULL)), "matched_columns" text NOT NULL CHECK ((JSON_VALID("matched_columns") OR "matched_columns" IS NULL)), "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_tablemapping" VALUES(1,0,'','orders','','','','orders','append','[]','','id',NULL,'','',0,'[]','["id"]',1);
CREATE TABLE "moving_movedjob" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "origin" text NOT NULL, "old_id" bigint NOT NULL, "old_name" text NOT NULL, "beyond" text NOT NULL, "job_id" bigint NOT NULL UNIQUE REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "runs_logchunk" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "start" bigint NOT NULL, "end" bigint NOT NULL, "text" text NOT NULL, "run_id" bigint NOT NULL REFERENCES "runs_run" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_chunk_per_place" UNIQUE ("run_id", "end"));
INSERT INTO "runs_logchunk" VALUES(1,0,76,'2027-01-04 12:10:42.596 [worker] INFO  Syncdeck - Starting orders → orders.
',1);
INSERT INTO "runs_logchunk" VALUES(2,76,164,'2027-01-04 12:10:42.620 [worker] INFO  Syncdeck - Copying the rows with id from — to 2.
',1);
INSERT INTO "runs_logchunk" VALUES(3,164,1051,'2027-01-04 12:10:43.390 [job-0] INFO  Engine - Copying from sqlitereader to sqlitewriter.
2027-01-04 12:10:43.427 [job-0] INFO  Engine - Ready to commit.
2027-01-04 12:10:43.458 [job-0] INFO  Engine - Total 2 records, 2 bytes | Speed 7B/s, 7 records/s | Error 0 records, 0 bytes |  All Task WaitWriterTime 0.001s |  All Task WaitReaderTime 0.004s | Percentage 100.00%
2027-01-04 12:10:43.463 [job-0] INFO  Engine - Job done in 0.29 s: 2 rows written, 0 rejected.
任务启动时刻                    : 2027-01-04 12:10:43
任务结束时刻                    : 2027-01-04 12:10:43
任务总计耗时                    :                  0s
任务平均流量                    :                6B/s
记录写入速度                    :              6rec/s
读出记录总数                    :                   2
读写失败总数                    :                   0
2027-01-04 12:10:43.548 [worker] INFO  Syncdeck - Finished: 2 rows written, 0 rejected.
',1);
INSERT INTO "runs_logchunk" VALUES(4,0,67,'2027-01-04 12:10:43.630 [worker] INFO  Syncdeck - Starting totals.
',2);
INSERT INTO "runs_logchunk" VALUES(5,67,1057,'2027-01-04 12:10:44.048 [job-0] INFO  Engine - Statement 1 of 1: ''insert into totals select count(*) from orders''
2027-01-04 12:10:44.063 [job-0] INFO  Engine - Statement 1 of 1 changed 1 rows in 0.01 s.
2027-01-04 12:10:44.066 [job-0] INFO  Engine - Total 1 records, 0 bytes | Speed 0B/s, 55 records/s | Error 0 records, 0 bytes |  All Task WaitWriterTime 0.000s |  All Task WaitReaderTime 0.000s | Percentage 100.00%
2027-01-04 12:10:44.066 [job-0] INFO  Engine - Ready to commit.
2027-01-04 12:10:44.110 [job-0] INFO  Engine - Job done in 0.06 s: 1 rows changed.
任务启动时刻                    : 2027-01-04 12:10:44
任务结束时刻                    : 2027-01-04 12:10:44
任务总计耗时                    :                  0s
任务平均流量                    :                0B/s
记录写入速度                    :             16rec/s
读出记录总数                    :                   1
读写失败总数                    :                   0
2027-01-04 12:10:44.143 [worker] INFO  Syncdeck - Finished: 1 rows written, 0 rejected.
',2);
CREATE TABLE "runs_rejectedrow" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "number" bigint NULL, "source" text NOT NULL, "column" text NOT NULL, "reason" text NOT NULL, "values_json" text NOT NULL, "table_id" bigint NOT NULL REFERENCES "runs_tablerun" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "runs_run" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "status" varchar(12) NOT NULL, "started_at" datetime NULL, "finished_at" datetime NULL, "exit_code" integer NULL, "rows_read" bigint NOT NULL, "rows_written" bigint NULL, "rows_rejected" bigint NOT NULL, "bytes_read" bigint NOT NULL, "progress" real NOT NULL, "cause" text NOT NULL, "transient" bool NOT NULL, "trigger" varchar(12) NOT NULL, "requested_by" varchar(150) NOT NULL, "sealed_parameters" text NOT NULL, "shown_parameters" text NOT NULL CHECK ((JSON_VALID("shown_parameters") OR "shown_parameters" IS NULL)), "engine" varchar(10) NOT NULL, "worker" varchar(255) NOT NULL, "queued_at" datetime NOT NULL, "heartbeat_at" datetime NULL, "stop_requested" bool NOT NULL, "job_version" integer unsigned NOT NULL CHECK ("job_version" >= 0), "quiet" bool NOT NULL, "scheduled_for" datetime NOT NULL, "window_start" datetime NULL, "end_id" bigint NULL, "only_tables" text NOT NULL CHECK ((JSON_VALID("only_tables") OR "only_tables" IS NULL)), "cursor_range" text NULL CHECK ((JSON_VALID("cursor_range") OR "cursor_range" IS NULL)), "whole" bool NOT NULL, "attempt" smallint unsigned NOT NULL CHECK ("attempt" >= 0), "not_before" datetime NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "retry_of_id" bigint NULL);
INSERT INTO "runs_run" VALUES(1,'succeeded','2027-01-04 12:10:42.525256','2027-01-04 12:10:43.559245',0,2,2,0,2,1.0,'',0,'command','','','{}','builtin','worker','2027-01-04 12:10:42.490284','2027-01-04 12:10:42.526',0,1,0,'2027-01-04 12:10:42.490284',NULL,NULL,'[]',NULL,1,1,NULL,1,NULL);
INSERT INTO "runs_run" VALUES(2,'succeeded','2027-01-04 12:10:43.614241','2027-01-04 12:10:44.146704',0,1,1,0,0,1.0,'',0,'parent','','','{}','builtin','worker','2027-01-04 12:10:43.578329','2027-01-04 12:10:43.622',0,1,0,'2027-01-04 12:10:42.490284',NULL,NULL,'[]',NULL,1,1,NULL,3,NULL);
CREATE TABLE "runs_tablerun" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "status" varchar(12) NOT NULL, "started_at" datetime NULL, "finished_at" datetime NULL, "exit_code" integer NULL, "rows_read" bigint NOT NULL, "rows_written" bigint NULL, "rows_rejected" bigint NOT NULL, "bytes_read" bigint NOT NULL, "progress" real NOT NULL, "cause" text NOT NULL, "transient" bool NOT NULL, "name" text NOT NULL, "job_json" text NOT NULL, "publish_json" text NOT NULL, "columns" text NOT NULL CHECK ((JSON_VALID("columns") OR "columns" IS NULL)), "log_start" bigint NULL, "log_end" bigint NULL, "committing" bool NOT NULL, "mapping_id" bigint NULL REFERENCES "jobs_tablemapping" ("id") DEFERRABLE INITIALLY DEFERRED, "run_id" bigint NOT NULL REFERENCES "runs_run" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "runs_tablerun" VALUES(1,'succeeded','2027-01-04 12:10:42.594932','2027-01-04 12:10:43.549471',0,2,2,0,2,1.0,'',0,'orders → orders','{
  "job": {
    "setting": {
      "speed": {
        "channel": 1
      },
      "errorLimit": {
        "record": 0
      }
    },
    "content": [
      {
        "reader": {
          "name": "sqlitereader",
          "parameter": {
            "column": [
              "`id`"
            ],
            "where": "((NOT (`id` IS NULL)) AND ((`id` < 2) OR (((`id` >= 2) AND (`id` <= 2)) AND ((`id` = 2)))))",
            "connection": [
              {
                "jdbcUrl": [
                  "jdbc:sqlite:/srv/syncdeck/files/shop.db"
                ],
                "table": [
                  "`orders`"
                ]
              }
            ]
          }
        },
        "writer": {
          "name": "sqlitewriter",
          "parameter": {
            "column": [
              "`id`"
            ],
            "postSql": [
              "INSERT INTO `syncdeck_receipts` (`receipt`, `outcome`) VALUES (''c9a1691d5dee93fb078cda855286c084'', ''published'')"
            ],
            "connection": [
              {
                "jdbcUrl": "jdbc:sqlite:/srv/syncdeck/files/dw.db",
                "table": [
                  "`orders`"
                ]
              }
            ]
          }
        }
      }
    ]
  },
  "core": {
    "statistics": {
      "collector": {
        "plugin": {
          "maxDirtyNumber": 100000
        }
      }
    }
  }
}','','["id"]',0,1051,1,1,1);
INSERT INTO "runs_tablerun" VALUES(2,'succeeded','2027-01-04 12:10:43.629582','2027-01-04 12:10:44.144824',0,1,1,0,0,1.0,'',0,'totals','{
  "script": {
    "kind": "sqlite",
    "settings": {
      "path": "/srv/syncdeck/files/dw.db"
    },
    "directWrite": false,
    "statements": [
      "insert into totals select count(*) from orders"
    ]
  },
  "core": {
    "statistics": {
      "collector": {
        "plugin": {
          "maxDirtyNumber": 100000
        }
      }
    }
  }
}','','[]',0,1057,1,NULL,2);
CREATE TABLE "runs_tally" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "hour" datetime NOT NULL, "succeeded" integer unsigned NOT NULL CHECK ("succeeded" >= 0), "unchanged" integer unsigned NOT NULL CHECK ("unchanged" >= 0), "failed" integer unsigned NOT NULL CHECK ("failed" >= 0), "rows_written" bigint NOT NULL, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_tally_each" UNIQUE ("project_id", "hour"));
INSERT INTO "runs_tally" VALUES(1,'2027-01-04 12:00:00',2,0,0,3,2);
CREATE TABLE "runs_windowmark" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "time" datetime NULL, "last_id" bigint NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "mapping_id" bigint NULL UNIQUE REFERENCES "jobs_tablemapping" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "runs_worker" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(255) NOT NULL UNIQUE, "role" varchar(10) NOT NULL, "groups" text NOT NULL CHECK ((JSON_VALID("groups") OR "groups" IS NULL)), "slots" integer unsigned NOT NULL CHECK ("slots" >= 0), "engines" text NOT NULL CHECK ((JSON_VALID("engines") OR "engines" IS NULL)), "load" real NOT NULL, "memory_used" bigint NOT NULL, "memory_total" bigint NOT NULL, "started_at" datetime NOT NULL, "heartbeat_at" datetime NOT NULL);
CREATE TABLE "teams_event" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "at" datetime NOT NULL, "user" varchar(150) NOT NULL, "verb" varchar(10) NOT NULL, "kind" varchar(100) NOT NULL, "name" varchar(500) NOT NULL, "detail" text NOT NULL, "link" varchar(200) NOT NULL, "project_id" bigint NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "teams_event" VALUES(1,'2027-01-04 12:10:41.769118','','created','teams.project','sales','','/projects/2/',2);
INSERT INTO "teams_event" VALUES(2,'2027-01-04 12:10:41.794541','','changed','teams.project','sales','job_defaults','/projects/2/',2);
INSERT INTO "teams_event" VALUES(3,'2027-01-04 12:10:41.825112','','created','datasources.datasource','shop','','/datasources/1/',2);
INSERT INTO "teams_event" VALUES(4,'2027-01-04 12:10:41.851224','','created','datasources.datasource','dw','','/datasources/2/',2);
INSERT INTO "teams_event" VALUES(5,'2027-01-04 12:10:41.989674','','created','jobs.job','orders','','/jobs/1/',2);
INSERT INTO "teams_event" VALUES(6,'2027-01-04 12:10:42.208859','','created','jobs.job','raw','','/jobs/2/',1);
INSERT INTO "teams_event" VALUES(7,'2027-01-04 12:10:42.336165','','created','jobs.job','totals','','/jobs/3/',2);
INSERT INTO "teams_event" VALUES(8,'2027-01-04 12:10:42.500836','','ran','jobs.job','orders','#1','/runs/1/',2);
CREATE TABLE "teams_membership" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "role" varchar(10) NOT NULL, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_role_each" UNIQUE ("user_id", "project_id"));
INSERT INTO "teams_membership" VALUES(1,'operator',1,2);
CREATE TABLE "teams_project" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(200) NOT NULL UNIQUE, "description" varchar(500) NOT NULL, "job_defaults" text NOT NULL CHECK ((JSON_VALID("job_defaults") OR "job_defaults" IS NULL)));
INSERT INTO "teams_project" VALUES(1,'default','','{}');
INSERT INTO "teams_project" VALUES(2,'sales','','{"timeout": 600}');
CREATE TABLE "teams_token" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(200) NOT NULL, "digest" varchar(64) NOT NULL UNIQUE, "created_at" datetime NOT NULL, "expires_at" datetime NULL, "used_at" datetime NULL, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE UNIQUE INDEX "auth_group_permissions_group_id_permission_id_0cd325b0_uniq" ON "auth_group_permissions" ("group_id", "permission_id");
CREATE INDEX "auth_group_permissions_group_id_b120cbf9" ON "auth_group_permissions" ("group_id");
CREATE INDEX "auth_group_permissions_permission_id_84c5c92e" ON "auth_group_permissions" ("permission_id");
CREATE UNIQUE INDEX "auth_user_groups_user_id_group_id_94350c0c_uniq" ON "auth_user_groups" ("user_id", "group_id");
CREATE INDEX "auth_user_groups_user_id_6a12ed8b" ON "auth_user_groups" ("user_id");
CREATE INDEX "auth_user_groups_group_id_97559544" ON "auth_user_groups" ("group_id");
CREATE UNIQUE INDEX "auth_user_user_permissions_user_id_permission_id_14a6b632_uniq" ON "auth_user_user_permissions" ("user_id", "permission_id");
CREATE INDEX "auth_user_user_permissions_user_id_a95ead1b" ON "auth_user_user_permissions" ("user_id");
CREATE INDEX "auth_user_user_permissions_permission_id_1fbb5f2c" ON "auth_user_user_permissions" ("permission_id");
CREATE INDEX "teams_token_user_id_67c3b962" ON "teams_token" ("user_id");
CREATE INDEX "teams_membership_user_id_b6b997fa" ON "teams_membership" ("user_id");
CREATE INDEX "teams_membership_project_id_4e64f375" ON "teams_membership" ("project_id");
CREATE INDEX "teams_event_at_45973f93" ON "teams_event" ("at");
CREATE INDEX "teams_event_project_f26b17_idx" ON "teams_event" ("project_id", "id");
CREATE INDEX "teams_event_user_e373c4_idx" ON "teams_event" ("user", "id");
CREATE INDEX "teams_event_verb_18115d_idx" ON "teams_event" ("verb", "id");
CREATE INDEX "teams_event_name_251fa3_idx" ON "teams_event" ("name", "id");
CREATE INDEX "datasources_datasource_project_id_67be3b3f" ON "datasources_datasource" ("project_id");
CREATE INDEX "jobs_job_id_source_id_3ab32027" ON "jobs_job" ("id_source_id");
CREATE INDEX "jobs_job_project_id_93355715" ON "jobs_job" ("project_id");
CREATE INDEX "jobs_job_source_id_3af0fe95" ON "jobs_job" ("source_id");
CREATE INDEX "jobs_job_target_id_fe7a45b4" ON "jobs_job" ("target_id");
CREATE INDEX "jobs_schedule_next_at_36d8eeb2" ON "jobs_schedule" ("next_at");
CREATE INDEX "jobs_tablemapping_job_id_a887496a" ON "jobs_tablemapping" ("job_id");
CREATE INDEX "jobs_columnmapping_table_id_ba7d1a67" ON "jobs_columnmapping" ("table_id");
CREATE INDEX "jobs_dependency_parent_id_4a96b408" ON "jobs_dependency" ("parent_id");
CREATE UNIQUE INDEX "alerts_channel_projects_channel_id_project_id_aa6fb92e_uniq" ON "alerts_channel_projects" ("channel_id", "project_id");
CREATE INDEX "alerts_channel_projects_channel_id_f572132e" ON "alerts_channel_projects" ("channel_id");
CREATE INDEX "alerts_channel_projects_project_id_172489a0" ON "alerts_channel_projects" ("project_id");
CREATE INDEX "alerts_delivery_due_at_dedcc18c" ON "alerts_delivery" ("due_at");
CREATE INDEX "alerts_delivery_channel_id_8851c777" ON "alerts_delivery" ("channel_id");
CREATE INDEX "alerts_incident_datasource_id_c82ae8ab" ON "alerts_incident" ("datasource_id");
CREATE INDEX "alerts_affected_job_id_61a029ef" ON "alerts_affected" ("job_id");
CREATE INDEX "alerts_affected_incident_id_94640024" ON "alerts_affected" ("incident_id");
CREATE UNIQUE INDEX "django_content_type_app_label_model_76bd3d3b_uniq" ON "django_content_type" ("app_label", "model");
CREATE UNIQUE INDEX "auth_permission_content_type_id_codename_01ab375a_uniq" ON "auth_permission" ("content_type_id", "codename");
CREATE INDEX "auth_permission_content_type_id_2f476e4b" ON "auth_permission" ("content_type_id");
CREATE INDEX "axes_accessattempt_user_agent_ad89678b" ON "axes_accessattempt" ("user_agent");
CREATE INDEX "axes_accessattempt_ip_address_10922d9c" ON "axes_accessattempt" ("ip_address");
CREATE INDEX "axes_accessattempt_username_3f2d4ca0" ON "axes_accessattempt" ("username");
CREATE UNIQUE INDEX "axes_accessattempt_username_ip_address_user_agent_8ea22282_uniq" ON "axes_accessattempt" ("username", "ip_address", "user_agent");
CREATE INDEX "axes_accessfailurelog_user_agent_ea145dda" ON "axes_accessfailurelog" ("user_agent");
CREATE INDEX "axes_accessfailurelog_ip_address_2e9f5a7f" ON "axes_accessfailurelog" ("ip_address");
CREATE INDEX "axes_accessfailurelog_username_a8b7e8a4" ON "axes_accessfailurelog" ("username");
CREATE INDEX "axes_accesslog_user_agent_0e659004" ON "axes_accesslog" ("user_agent");
CREATE INDEX "axes_accesslog_ip_address_86b417e5" ON "axes_accesslog" ("ip_address");
CREATE INDEX "axes_accesslog_username_df93064b" ON "axes_accesslog" ("username");
CREATE INDEX "increments_window_mark_id_51db9539" ON "increments_window" ("mark_id");
CREATE INDEX "moving_movedjob_old_id_7b3f712a" ON "moving_movedjob" ("old_id");
CREATE INDEX "runs_run_queued__6a94a5_idx" ON "runs_run" ("queued_at");
CREATE INDEX "runs_run_job_id_b9384e_idx" ON "runs_run" ("job_id", "queued_at");
CREATE INDEX "runs_run_status_7e41a6_idx" ON "runs_run" ("status", "queued_at");
CREATE INDEX "runs_run_job_id_bd1e73_idx" ON "runs_run" ("job_id", "status", "queued_at");
CREATE INDEX "loud_runs" ON "runs_run" ("queued_at") WHERE NOT "quiet";
CREATE INDEX "loud_job_runs" ON "runs_run" ("job_id", "queued_at") WHERE NOT "quiet";
CREATE UNIQUE INDEX "one_running_per_job" ON "runs_run" ("job_id") WHERE "status" = 'running';
CREATE UNIQUE INDEX "one_run_per_tick" ON "runs_run" ("job_id", "scheduled_for") WHERE ("attempt" = 1 AND "trigger" = 'schedule');
CREATE INDEX "runs_tablerun_mapping_id_c582f928" ON "runs_tablerun" ("mapping_id");
CREATE INDEX "runs_tablerun_run_id_7f7c771b" ON "runs_tablerun" ("run_id");
CREATE INDEX "runs_rejectedrow_table_id_059a0eee" ON "runs_rejectedrow" ("table_id");
CREATE INDEX "runs_windowmark_job_id_6a5bc86f" ON "runs_windowmark" ("job_id");
CREATE INDEX "runs_tally_hour_20cf8078" ON "runs_tally" ("hour");
CREATE INDEX "django_session_expire_date_a5c62663" ON "django_session" ("expire_date");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('django_migrations',32);
INSERT INTO "sqlite_sequence" VALUES('jobs_dependency',1);
INSERT INTO "sqlite_sequence" VALUES('jobs_jobversion',3);
INSERT INTO "sqlite_sequence" VALUES('alerts_affected',0);
INSERT INTO "sqlite_sequence" VALUES('django_content_type',34);
INSERT INTO "sqlite_sequence" VALUES('auth_permission',136);
INSERT INTO "sqlite_sequence" VALUES('auth_group',0);
INSERT INTO "sqlite_sequence" VALUES('auth_user',1);
INSERT INTO "sqlite_sequence" VALUES('axes_accessattempt',0);
INSERT INTO "sqlite_sequence" VALUES('axes_accesslog',0);
INSERT INTO "sqlite_sequence" VALUES('increments_mark',1);
INSERT INTO "sqlite_sequence" VALUES('runs_logchunk',5);
INSERT INTO "sqlite_sequence" VALUES('runs_tally',1);
INSERT INTO "sqlite_sequence" VALUES('teams_project',2);
INSERT INTO "sqlite_sequence" VALUES('teams_event',8);
INSERT INTO "sqlite_sequence" VALUES('datasources_datasource',2);
INSERT INTO "sqlite_sequence" VALUES('jobs_job',3);
INSERT INTO "sqlite_sequence" VALUES('jobs_tablemapping',1);
INSERT INTO "sqlite_sequence" VALUES('jobs_schedule',1);
INSERT INTO "sqlite_sequence" VALUES('teams_membership',1);
INSERT INTO "sqlite_sequence" VALUES('runs_run',2);
INSERT INTO "sqlite_sequence" VALUES('runs_tablerun',2);
INSERT INTO "sqlite_sequence" VALUES('increments_window',1);
COMMIT;
