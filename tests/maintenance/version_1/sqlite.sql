BEGIN TRANSACTION;
CREATE TABLE "alerts_affected" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "since" datetime NOT NULL, "told" bool NOT NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "incident_id" bigint NOT NULL REFERENCES "alerts_incident" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "alerts_channel" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(200) NOT NULL UNIQUE, "kind" varchar(30) NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)), "sealed_secrets" text NOT NULL, "enabled" bool NOT NULL);
CREATE TABLE "alerts_channel_projects" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "channel_id" bigint NOT NULL REFERENCES "alerts_channel" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "alerts_delivery" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "recipient" varchar(320) NOT NULL, "title" text NOT NULL, "body" text NOT NULL, "is_good_news" bool NOT NULL, "created_at" datetime NOT NULL, "due_at" datetime NULL, "sent_at" datetime NULL, "attempts" integer unsigned NOT NULL CHECK ("attempts" >= 0), "error" text NOT NULL, "channel_id" bigint NOT NULL REFERENCES "alerts_channel" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "alerts_incident" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(10) NOT NULL, "cause" text NOT NULL, "link" varchar(200) NOT NULL, "opened_at" datetime NOT NULL, "closed_at" datetime NULL, "datasource_id" bigint NULL REFERENCES "datasources_datasource" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_group" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(150) NOT NULL UNIQUE);
CREATE TABLE "auth_group_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_permission" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "content_type_id" integer NOT NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "codename" varchar(100) NOT NULL, "name" varchar(255) NOT NULL);
INSERT INTO "auth_permission" VALUES(1,3,'add_project','Can add project');
INSERT INTO "auth_permission" VALUES(2,3,'change_project','Can change project');
INSERT INTO "auth_permission" VALUES(3,3,'delete_project','Can delete project');
INSERT INTO "auth_permission" VALUES(4,3,'view_project','Can view project');
INSERT INTO "auth_permission" VALUES(5,4,'add_token','Can add token');
INSERT INTO "auth_permission" VALUES(6,4,'change_token','Can change token');
INSERT INTO "auth_permission" VALUES(7,4,'delete_token','Can delete token');
INSERT INTO "auth_permission" VALUES(8,4,'view_token','Can view token');
INSERT INTO "auth_permission" VALUES(9,2,'add_membership','Can add membership');
INSERT INTO "auth_permission" VALUES(10,2,'change_membership','Can change membership');
INSERT INTO "auth_permission" VALUES(11,2,'delete_membership','Can delete membership');
INSERT INTO "auth_permission" VALUES(12,2,'view_membership','Can view membership');
INSERT INTO "auth_permission" VALUES(13,1,'add_event','Can add event');
INSERT INTO "auth_permission" VALUES(14,1,'change_event','Can change event');
INSERT INTO "auth_permission" VALUES(15,1,'delete_event','Can delete event');
INSERT INTO "auth_permission" VALUES(16,1,'view_event','Can view event');
INSERT INTO "auth_permission" VALUES(17,5,'add_datasource','Can add datasource');
INSERT INTO "auth_permission" VALUES(18,5,'change_datasource','Can change datasource');
INSERT INTO "auth_permission" VALUES(19,5,'delete_datasource','Can delete datasource');
INSERT INTO "auth_permission" VALUES(20,5,'view_datasource','Can view datasource');
INSERT INTO "auth_permission" VALUES(21,7,'add_dependency','Can add dependency');
INSERT INTO "auth_permission" VALUES(22,7,'change_dependency','Can change dependency');
INSERT INTO "auth_permission" VALUES(23,7,'delete_dependency','Can delete dependency');
INSERT INTO "auth_permission" VALUES(24,7,'view_dependency','Can view dependency');
INSERT INTO "auth_permission" VALUES(25,8,'add_job','Can add job');
INSERT INTO "auth_permission" VALUES(26,8,'change_job','Can change job');
INSERT INTO "auth_permission" VALUES(27,8,'delete_job','Can delete job');
INSERT INTO "auth_permission" VALUES(28,8,'view_job','Can view job');
INSERT INTO "auth_permission" VALUES(29,9,'add_jobversion','Can add job version');
INSERT INTO "auth_permission" VALUES(30,9,'change_jobversion','Can change job version');
INSERT INTO "auth_permission" VALUES(31,9,'delete_jobversion','Can delete job version');
INSERT INTO "auth_permission" VALUES(32,9,'view_jobversion','Can view job version');
INSERT INTO "auth_permission" VALUES(33,10,'add_schedule','Can add schedule');
INSERT INTO "auth_permission" VALUES(34,10,'change_schedule','Can change schedule');
INSERT INTO "auth_permission" VALUES(35,10,'delete_schedule','Can delete schedule');
INSERT INTO "auth_permission" VALUES(36,10,'view_schedule','Can view schedule');
INSERT INTO "auth_permission" VALUES(37,11,'add_tablemapping','Can add table mapping');
INSERT INTO "auth_permission" VALUES(38,11,'change_tablemapping','Can change table mapping');
INSERT INTO "auth_permission" VALUES(39,11,'delete_tablemapping','Can delete table mapping');
INSERT INTO "auth_permission" VALUES(40,11,'view_tablemapping','Can view table mapping');
INSERT INTO "auth_permission" VALUES(41,6,'add_columnmapping','Can add column mapping');
INSERT INTO "auth_permission" VALUES(42,6,'change_columnmapping','Can change column mapping');
INSERT INTO "auth_permission" VALUES(43,6,'delete_columnmapping','Can delete column mapping');
INSERT INTO "auth_permission" VALUES(44,6,'view_columnmapping','Can view column mapping');
INSERT INTO "auth_permission" VALUES(45,12,'add_mark','Can add mark');
INSERT INTO "auth_permission" VALUES(46,12,'change_mark','Can change mark');
INSERT INTO "auth_permission" VALUES(47,12,'delete_mark','Can delete mark');
INSERT INTO "auth_permission" VALUES(48,12,'view_mark','Can view mark');
INSERT INTO "auth_permission" VALUES(49,13,'add_window','Can add window');
INSERT INTO "auth_permission" VALUES(50,13,'change_window','Can change window');
INSERT INTO "auth_permission" VALUES(51,13,'delete_window','Can delete window');
INSERT INTO "auth_permission" VALUES(52,13,'view_window','Can view window');
INSERT INTO "auth_permission" VALUES(53,14,'add_affected','Can add affected');
INSERT INTO "auth_permission" VALUES(54,14,'change_affected','Can change affected');
INSERT INTO "auth_permission" VALUES(55,14,'delete_affected','Can delete affected');
INSERT INTO "auth_permission" VALUES(56,14,'view_affected','Can view affected');
INSERT INTO "auth_permission" VALUES(57,15,'add_channel','Can add alert channel');
INSERT INTO "auth_permission" VALUES(58,15,'change_channel','Can change alert channel');
INSERT INTO "auth_permission" VALUES(59,15,'delete_channel','Can delete alert channel');
INSERT INTO "auth_permission" VALUES(60,15,'view_channel','Can view alert channel');
INSERT INTO "auth_permission" VALUES(61,16,'add_delivery','Can add delivery');
INSERT INTO "auth_permission" VALUES(62,16,'change_delivery','Can change delivery');
INSERT INTO "auth_permission" VALUES(63,16,'delete_delivery','Can delete delivery');
INSERT INTO "auth_permission" VALUES(64,16,'view_delivery','Can view delivery');
INSERT INTO "auth_permission" VALUES(65,17,'add_incident','Can add incident');
INSERT INTO "auth_permission" VALUES(66,17,'change_incident','Can change incident');
INSERT INTO "auth_permission" VALUES(67,17,'delete_incident','Can delete incident');
INSERT INTO "auth_permission" VALUES(68,17,'view_incident','Can view incident');
INSERT INTO "auth_permission" VALUES(69,24,'add_worker','Can add worker');
INSERT INTO "auth_permission" VALUES(70,24,'change_worker','Can change worker');
INSERT INTO "auth_permission" VALUES(71,24,'delete_worker','Can delete worker');
INSERT INTO "auth_permission" VALUES(72,24,'view_worker','Can view worker');
INSERT INTO "auth_permission" VALUES(73,20,'add_run','Can add run');
INSERT INTO "auth_permission" VALUES(74,20,'change_run','Can change run');
INSERT INTO "auth_permission" VALUES(75,20,'delete_run','Can delete run');
INSERT INTO "auth_permission" VALUES(76,20,'view_run','Can view run');
INSERT INTO "auth_permission" VALUES(77,18,'add_logchunk','Can add log chunk');
INSERT INTO "auth_permission" VALUES(78,18,'change_logchunk','Can change log chunk');
INSERT INTO "auth_permission" VALUES(79,18,'delete_logchunk','Can delete log chunk');
INSERT INTO "auth_permission" VALUES(80,18,'view_logchunk','Can view log chunk');
INSERT INTO "auth_permission" VALUES(81,21,'add_tablerun','Can add table run');
INSERT INTO "auth_permission" VALUES(82,21,'change_tablerun','Can change table run');
INSERT INTO "auth_permission" VALUES(83,21,'delete_tablerun','Can delete table run');
INSERT INTO "auth_permission" VALUES(84,21,'view_tablerun','Can view table run');
INSERT INTO "auth_permission" VALUES(85,19,'add_rejectedrow','Can add rejected row');
INSERT INTO "auth_permission" VALUES(86,19,'change_rejectedrow','Can change rejected row');
INSERT INTO "auth_permission" VALUES(87,19,'delete_rejectedrow','Can delete rejected row');
INSERT INTO "auth_permission" VALUES(88,19,'view_rejectedrow','Can view rejected row');
INSERT INTO "auth_permission" VALUES(89,22,'add_tally','Can add tally');
INSERT INTO "auth_permission" VALUES(90,22,'change_tally','Can change tally');
INSERT INTO "auth_permission" VALUES(91,22,'delete_tally','Can delete tally');
INSERT INTO "auth_permission" VALUES(92,22,'view_tally','Can view tally');
INSERT INTO "auth_permission" VALUES(93,23,'add_windowmark','Can add window mark');
INSERT INTO "auth_permission" VALUES(94,23,'change_windowmark','Can change window mark');
INSERT INTO "auth_permission" VALUES(95,23,'delete_windowmark','Can delete window mark');
INSERT INTO "auth_permission" VALUES(96,23,'view_windowmark','Can view window mark');
INSERT INTO "auth_permission" VALUES(97,25,'add_movedjob','Can add moved job');
INSERT INTO "auth_permission" VALUES(98,25,'change_movedjob','Can change moved job');
INSERT INTO "auth_permission" VALUES(99,25,'delete_movedjob','Can delete moved job');
INSERT INTO "auth_permission" VALUES(100,25,'view_movedjob','Can view moved job');
INSERT INTO "auth_permission" VALUES(101,27,'add_permission','Can add permission');
INSERT INTO "auth_permission" VALUES(102,27,'change_permission','Can change permission');
INSERT INTO "auth_permission" VALUES(103,27,'delete_permission','Can delete permission');
INSERT INTO "auth_permission" VALUES(104,27,'view_permission','Can view permission');
INSERT INTO "auth_permission" VALUES(105,26,'add_group','Can add group');
INSERT INTO "auth_permission" VALUES(106,26,'change_group','Can change group');
INSERT INTO "auth_permission" VALUES(107,26,'delete_group','Can delete group');
INSERT INTO "auth_permission" VALUES(108,26,'view_group','Can view group');
INSERT INTO "auth_permission" VALUES(109,28,'add_user','Can add user');
INSERT INTO "auth_permission" VALUES(110,28,'change_user','Can change user');
INSERT INTO "auth_permission" VALUES(111,28,'delete_user','Can delete user');
INSERT INTO "auth_permission" VALUES(112,28,'view_user','Can view user');
INSERT INTO "auth_permission" VALUES(113,29,'add_contenttype','Can add content type');
INSERT INTO "auth_permission" VALUES(114,29,'change_contenttype','Can change content type');
INSERT INTO "auth_permission" VALUES(115,29,'delete_contenttype','Can delete content type');
INSERT INTO "auth_permission" VALUES(116,29,'view_contenttype','Can view content type');
INSERT INTO "auth_permission" VALUES(117,30,'add_session','Can add session');
INSERT INTO "auth_permission" VALUES(118,30,'change_session','Can change session');
INSERT INTO "auth_permission" VALUES(119,30,'delete_session','Can delete session');
INSERT INTO "auth_permission" VALUES(120,30,'view_session','Can view session');
INSERT INTO "auth_permission" VALUES(121,31,'add_accessattempt','Can add access attempt');
INSERT INTO "auth_permission" VALUES(122,31,'change_accessattempt','Can change access attempt');
INSERT INTO "auth_permission" VALUES(123,31,'delete_accessattempt','Can delete access attempt');
INSERT INTO "auth_permission" VALUES(124,31,'view_accessattempt','Can view access attempt');
INSERT INTO "auth_permission" VALUES(125,34,'add_accesslog','Can add access log');
INSERT INTO "auth_permission" VALUES(126,34,'change_accesslog','Can change access log');
INSERT INTO "auth_permission" VALUES(127,34,'delete_accesslog','Can delete access log');
INSERT INTO "auth_permission" VALUES(128,34,'view_accesslog','Can view access log');
INSERT INTO "auth_permission" VALUES(129,33,'add_accessfailurelog','Can add access failure');
INSERT INTO "auth_permission" VALUES(130,33,'change_accessfailurelog','Can change access failure');
INSERT INTO "auth_permission" VALUES(131,33,'delete_accessfailurelog','Can delete access failure');
INSERT INTO "auth_permission" VALUES(132,33,'view_accessfailurelog','Can view access failure');
INSERT INTO "auth_permission" VALUES(133,32,'add_accessattemptexpiration','Can add access attempt expiration');
INSERT INTO "auth_permission" VALUES(134,32,'change_accessattemptexpiration','Can change access attempt expiration');
INSERT INTO "auth_permission" VALUES(135,32,'delete_accessattemptexpiration','Can delete access attempt expiration');
INSERT INTO "auth_permission" VALUES(136,32,'view_accessattemptexpiration','Can view access attempt expiration');
CREATE TABLE "auth_user" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "password" varchar(128) NOT NULL, "last_login" datetime NULL, "is_superuser" bool NOT NULL, "username" varchar(150) NOT NULL UNIQUE, "last_name" varchar(150) NOT NULL, "email" varchar(254) NOT NULL, "is_staff" bool NOT NULL, "is_active" bool NOT NULL, "date_joined" datetime NOT NULL, "first_name" varchar(150) NOT NULL);
CREATE TABLE "auth_user_groups" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_user_user_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "axes_accessattempt" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "get_data" text NOT NULL, "post_data" text NOT NULL, "failures_since_start" integer unsigned NOT NULL CHECK ("failures_since_start" >= 0));
CREATE TABLE "axes_accessattemptexpiration" ("access_attempt_id" integer NOT NULL PRIMARY KEY REFERENCES "axes_accessattempt" ("id") DEFERRABLE INITIALLY DEFERRED, "expires_at" datetime NOT NULL);
CREATE TABLE "axes_accessfailurelog" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "locked_out" bool NOT NULL);
CREATE TABLE "axes_accesslog" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "logout_time" datetime NULL, "session_hash" varchar(64) NOT NULL);
CREATE TABLE "datasources_datasource" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(200) NOT NULL UNIQUE, "kind" varchar(30) NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)), "sealed_secrets" text NOT NULL, "max_runs" smallint unsigned NULL CHECK ("max_runs" >= 0), "created_at" datetime NOT NULL, "updated_at" datetime NOT NULL, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "datasources_datasource" VALUES(1,'shop','sqlite','{"path": "/srv/syncdeck/files/shop.db"}','',NULL,'2027-01-07 17:24:30.674142','2027-01-07 17:24:30.674180',1);
INSERT INTO "datasources_datasource" VALUES(2,'dw','sqlite','{"path": "dw.db"}','',NULL,'2027-01-07 17:24:31.095829','2027-01-07 17:24:31.095870',1);
INSERT INTO "datasources_datasource" VALUES(3,'out','folder','{"path": "/srv/syncdeck/files/out", "delimiter": "", "encoding": "UTF-8", "header": "yes", "format": "csv", "null": "", "skip_lines": "", "empty_rows": "skip", "date_format": "", "numbers": "plain"}','',NULL,'2027-01-07 17:24:31.193929','2027-01-07 17:24:31.193970',1);
CREATE TABLE "django_content_type" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app_label" varchar(100) NOT NULL, "model" varchar(100) NOT NULL);
INSERT INTO "django_content_type" VALUES(1,'teams','event');
INSERT INTO "django_content_type" VALUES(2,'teams','membership');
INSERT INTO "django_content_type" VALUES(3,'teams','project');
INSERT INTO "django_content_type" VALUES(4,'teams','token');
INSERT INTO "django_content_type" VALUES(5,'datasources','datasource');
INSERT INTO "django_content_type" VALUES(6,'jobs','columnmapping');
INSERT INTO "django_content_type" VALUES(7,'jobs','dependency');
INSERT INTO "django_content_type" VALUES(8,'jobs','job');
INSERT INTO "django_content_type" VALUES(9,'jobs','jobversion');
INSERT INTO "django_content_type" VALUES(10,'jobs','schedule');
INSERT INTO "django_content_type" VALUES(11,'jobs','tablemapping');
INSERT INTO "django_content_type" VALUES(12,'increments','mark');
INSERT INTO "django_content_type" VALUES(13,'increments','window');
INSERT INTO "django_content_type" VALUES(14,'alerts','affected');
INSERT INTO "django_content_type" VALUES(15,'alerts','channel');
INSERT INTO "django_content_type" VALUES(16,'alerts','delivery');
INSERT INTO "django_content_type" VALUES(17,'alerts','incident');
INSERT INTO "django_content_type" VALUES(18,'runs','logchunk');
INSERT INTO "django_content_type" VALUES(19,'runs','rejectedrow');
INSERT INTO "django_content_type" VALUES(20,'runs','run');
INSERT INTO "django_content_type" VALUES(21,'runs','tablerun');
INSERT INTO "django_content_type" VALUES(22,'runs','tally');
INSERT INTO "django_content_type" VALUES(23,'runs','windowmark');
INSERT INTO "django_content_type" VALUES(24,'runs','worker');
INSERT INTO "django_content_type" VALUES(25,'moving','movedjob');
INSERT INTO "django_content_type" VALUES(26,'auth','group');
INSERT INTO "django_content_type" VALUES(27,'auth','permission');
INSERT INTO "django_content_type" VALUES(28,'auth','user');
INSERT INTO "django_content_type" VALUES(29,'contenttypes','contenttype');
INSERT INTO "django_content_type" VALUES(30,'sessions','session');
INSERT INTO "django_content_type" VALUES(31,'axes','accessattempt');
INSERT INTO "django_content_type" VALUES(32,'axes','accessattemptexpiration');
INSERT INTO "django_content_type" VALUES(33,'axes','accessfailurelog');
INSERT INTO "django_content_type" VALUES(34,'axes','accesslog');
CREATE TABLE "django_migrations" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app" varchar(255) NOT NULL, "name" varchar(255) NOT NULL, "applied" datetime NOT NULL);
INSERT INTO "django_migrations" VALUES(1,'contenttypes','0001_initial','2027-01-07 17:24:28.992551');
INSERT INTO "django_migrations" VALUES(2,'auth','0001_initial','2027-01-07 17:24:29.009374');
INSERT INTO "django_migrations" VALUES(3,'teams','0001_initial','2027-01-07 17:24:29.041620');
INSERT INTO "django_migrations" VALUES(4,'datasources','0001_initial','2027-01-07 17:24:29.054353');
INSERT INTO "django_migrations" VALUES(5,'jobs','0001_initial','2027-01-07 17:24:29.225520');
INSERT INTO "django_migrations" VALUES(6,'alerts','0001_initial','2027-01-07 17:24:29.358156');
INSERT INTO "django_migrations" VALUES(7,'contenttypes','0002_remove_content_type_name','2027-01-07 17:24:29.413377');
INSERT INTO "django_migrations" VALUES(8,'auth','0002_alter_permission_name_max_length','2027-01-07 17:24:29.443826');
INSERT INTO "django_migrations" VALUES(9,'auth','0003_alter_user_email_max_length','2027-01-07 17:24:29.459620');
INSERT INTO "django_migrations" VALUES(10,'auth','0004_alter_user_username_opts','2027-01-07 17:24:29.470374');
INSERT INTO "django_migrations" VALUES(11,'auth','0005_alter_user_last_login_null','2027-01-07 17:24:29.486168');
INSERT INTO "django_migrations" VALUES(12,'auth','0006_require_contenttypes_0002','2027-01-07 17:24:29.487244');
INSERT INTO "django_migrations" VALUES(13,'auth','0007_alter_validators_add_error_messages','2027-01-07 17:24:29.497384');
INSERT INTO "django_migrations" VALUES(14,'auth','0008_alter_user_username_max_length','2027-01-07 17:24:29.515447');
INSERT INTO "django_migrations" VALUES(15,'auth','0009_alter_user_last_name_max_length','2027-01-07 17:24:29.532092');
INSERT INTO "django_migrations" VALUES(16,'auth','0010_alter_group_name_max_length','2027-01-07 17:24:29.568358');
INSERT INTO "django_migrations" VALUES(17,'auth','0011_update_proxy_permissions','2027-01-07 17:24:29.596661');
INSERT INTO "django_migrations" VALUES(18,'auth','0012_alter_user_first_name_max_length','2027-01-07 17:24:29.614819');
INSERT INTO "django_migrations" VALUES(19,'axes','0001_initial','2027-01-07 17:24:29.621169');
INSERT INTO "django_migrations" VALUES(20,'axes','0002_auto_20151217_2044','2027-01-07 17:24:29.693792');
INSERT INTO "django_migrations" VALUES(21,'axes','0003_auto_20160322_0929','2027-01-07 17:24:29.724369');
INSERT INTO "django_migrations" VALUES(22,'axes','0004_auto_20181024_1538','2027-01-07 17:24:29.752837');
INSERT INTO "django_migrations" VALUES(23,'axes','0005_remove_accessattempt_trusted','2027-01-07 17:24:29.763641');
INSERT INTO "django_migrations" VALUES(24,'axes','0006_remove_accesslog_trusted','2027-01-07 17:24:29.774000');
INSERT INTO "django_migrations" VALUES(25,'axes','0007_alter_accessattempt_unique_together','2027-01-07 17:24:29.831958');
INSERT INTO "django_migrations" VALUES(26,'axes','0008_accessfailurelog','2027-01-07 17:24:29.940950');
INSERT INTO "django_migrations" VALUES(27,'axes','0009_add_session_hash','2027-01-07 17:24:29.949565');
INSERT INTO "django_migrations" VALUES(28,'axes','0010_accessattemptexpiration','2027-01-07 17:24:29.954806');
INSERT INTO "django_migrations" VALUES(29,'increments','0001_initial','2027-01-07 17:24:30.026476');
INSERT INTO "django_migrations" VALUES(30,'moving','0001_initial','2027-01-07 17:24:30.056582');
INSERT INTO "django_migrations" VALUES(31,'moving','0002_route','2027-01-07 17:24:30.077728');
INSERT INTO "django_migrations" VALUES(32,'runs','0001_initial','2027-01-07 17:24:30.526378');
INSERT INTO "django_migrations" VALUES(33,'sessions','0001_initial','2027-01-07 17:24:30.531346');
CREATE TABLE "django_session" ("session_key" varchar(40) NOT NULL PRIMARY KEY, "session_data" text NOT NULL, "expire_date" datetime NOT NULL);
CREATE TABLE "increments_mark" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "source_table" varchar(1001) NOT NULL, "origin" text NOT NULL, "destination" text NOT NULL, "state" text NOT NULL CHECK ((JSON_VALID("state") OR "state" IS NULL)), "was_reset" bool NOT NULL, "version" bigint unsigned NOT NULL CHECK ("version" >= 0), "updated_at" datetime NOT NULL, "mapping_id" bigint NOT NULL REFERENCES "jobs_tablemapping" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_mark_per_table" UNIQUE ("mapping_id", "source_table"));
INSERT INTO "increments_mark" VALUES(1,'orders','1 id','2 appended','{"settled": {"floor": "2", "latest": "2", "seen_at": 1799342674.2019157, "closed": "2", "pending": [], "is_exact": true}, "newest": "2", "tail": {"digest": null, "count": null, "key": ["id"], "runs": [["2", "2"]]}, "nulls": null, "is_waiting": false, "columns": ["id", "updated_at"]}',0,1,'2027-01-07 17:24:34.621244',1);
INSERT INTO "increments_mark" VALUES(2,'orders','1 updated_at','2 upserted','{"settled": {"floor": "2025-01-02 09:00:00", "latest": "2025-01-02 09:00:00", "seen_at": 1799342674.6357255, "closed": "2025-01-02 09:00:00", "pending": [], "is_exact": true}, "newest": "2025-01-02 09:00:00", "tail": {"digest": "93e6a0f0ca1b58c8c9e019d153c52e9984d23913606ec43b8959ac7d67552949", "count": null, "key": [], "runs": null}, "nulls": {"digest": "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855", "count": null, "key": [], "runs": null}, "is_waiting": false, "columns": ["id", "updated_at"]}',0,1,'2027-01-07 17:24:34.693567',2);
INSERT INTO "increments_mark" VALUES(3,'orders','1 id','3 orders.csv','{"settled": {"floor": "2", "latest": "2", "seen_at": 1799342674.7964604, "closed": "2", "pending": [], "is_exact": true}, "newest": "2", "tail": {"digest": null, "count": null, "key": ["id"], "runs": [["2", "2"]]}, "nulls": null, "is_waiting": false, "columns": ["id", "updated_at"]}',0,1,'2027-01-07 17:24:35.255769',3);
CREATE TABLE "increments_window" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "run_id" bigint NOT NULL, "after" text NULL, "through" text NULL, "is_repeat" bool NOT NULL, "outcome" varchar(10) NOT NULL, "rows" bigint NULL, "receipt" text NOT NULL CHECK ((JSON_VALID("receipt") OR "receipt" IS NULL)), "next_state" text NOT NULL CHECK ((JSON_VALID("next_state") OR "next_state" IS NULL)), "mark_version" bigint unsigned NOT NULL CHECK ("mark_version" >= 0), "created_at" datetime NOT NULL, "mark_id" bigint NOT NULL REFERENCES "increments_mark" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "increments_window" VALUES(1,1,NULL,'2',0,'published',2,'{}','{}',0,'2027-01-07 17:24:34.216339',1);
INSERT INTO "increments_window" VALUES(2,1,NULL,'2025-01-02 09:00:00',0,'published',2,'{}','{}',0,'2027-01-07 17:24:34.643109',2);
INSERT INTO "increments_window" VALUES(3,2,NULL,'2',0,'published',2,'{}','{}',0,'2027-01-07 17:24:34.838547',3);
CREATE TABLE "jobs_columnmapping" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "position" integer unsigned NOT NULL CHECK ("position" >= 0), "origin" varchar(10) NOT NULL, "source" text NOT NULL, "target" varchar(500) NOT NULL, "transforms" text NOT NULL CHECK ((JSON_VALID("transforms") OR "transforms" IS NULL)), "table_id" bigint NOT NULL REFERENCES "jobs_tablemapping" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "jobs_dependency" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "ready_for" datetime NULL, "child_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "parent_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_link_each" UNIQUE ("child_id", "parent_id"));
CREATE TABLE "jobs_job" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "version" integer unsigned NOT NULL CHECK ("version" >= 0), "name" varchar(200) NOT NULL UNIQUE, "description" varchar(500) NOT NULL, "engine" varchar(10) NOT NULL, "jvm_memory" integer unsigned NULL CHECK ("jvm_memory" >= 0), "sealed_parameters" text NOT NULL, "raw_json" text NOT NULL, "sealed_raw_secrets" text NOT NULL, "script" text NOT NULL, "channels" smallint unsigned NOT NULL CHECK ("channels" >= 0), "error_limit" integer unsigned NOT NULL CHECK ("error_limit" >= 0), "rows_per_second" integer unsigned NULL CHECK ("rows_per_second" >= 0), "bytes_per_second" integer unsigned NULL CHECK ("bytes_per_second" >= 0), "batch_size" integer unsigned NULL CHECK ("batch_size" >= 0), "source_session_sql" text NOT NULL, "target_session_sql" text NOT NULL, "add_new_columns" bool NOT NULL, "allow_empty" bool NOT NULL, "allow_rounding" bool NOT NULL, "zero_dates_as_null" bool NOT NULL, "direct_writes" bool NOT NULL, "overlap" varchar(10) NOT NULL, "timeout" integer unsigned NULL CHECK ("timeout" >= 0), "stall_limit" integer unsigned NULL CHECK ("stall_limit" >= 0), "retries" smallint unsigned NULL CHECK ("retries" >= 0), "retry_delay" integer unsigned NOT NULL CHECK ("retry_delay" >= 0), "freshness" integer unsigned NULL CHECK ("freshness" >= 0), "worker_group" varchar(50) NOT NULL, "alert_emails" varchar(2000) NOT NULL, "variables" text NOT NULL CHECK ((JSON_VALID("variables") OR "variables" IS NULL)), "time_format" varchar(100) NOT NULL, "first_start_time" datetime NULL, "first_start_id" bigint NOT NULL, "id_query" text NOT NULL, "last_run_id" bigint NULL, "last_status" varchar(12) NOT NULL, "last_cause" text NOT NULL, "last_finished_at" datetime NULL, "last_success_at" datetime NULL, "stale_at" datetime NULL, "findings" text NOT NULL CHECK ((JSON_VALID("findings") OR "findings" IS NULL)), "checked_at" datetime NULL, "created_at" datetime NOT NULL, "updated_at" datetime NOT NULL, "id_source_id" bigint NULL REFERENCES "datasources_datasource" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED, "source_id" bigint NULL REFERENCES "datasources_datasource" ("id") DEFERRABLE INITIALLY DEFERRED, "target_id" bigint NULL REFERENCES "datasources_datasource" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_job" VALUES(1,1,'cursors','','builtin',NULL,'','','','',1,0,NULL,NULL,NULL,'','',0,0,0,0,0,'queue',NULL,3600,NULL,30,NULL,'','','{}','',NULL,0,'',1,'succeeded','','2027-01-07 17:24:34.704154','2027-01-07 17:24:34.704154',NULL,'[{"level": "warning", "template": "The cursor %(column)s has no index, so each run scans all of %(table)s.", "values": {"column": "updated_at", "table": "orders"}, "table": "orders \u2192 upserted", "column": ""}]','2027-01-07 17:24:31.380253','2027-01-07 17:24:31.224661','2027-01-07 17:24:31.224701',NULL,1,1,2);
INSERT INTO "jobs_job" VALUES(2,1,'files','','builtin',NULL,'','','','',1,0,NULL,NULL,NULL,'','',0,0,0,0,0,'queue',NULL,3600,NULL,30,NULL,'','','{}','',NULL,0,'',2,'succeeded','','2027-01-07 17:24:35.259990','2027-01-07 17:24:35.259990',NULL,'[]','2027-01-07 17:24:31.400467','2027-01-07 17:24:31.288022','2027-01-07 17:24:31.288084',NULL,1,1,3);
INSERT INTO "jobs_job" VALUES(3,1,'windows','','builtin',NULL,'','','','',1,0,NULL,NULL,NULL,'','',0,0,0,0,0,'queue',NULL,3600,NULL,30,NULL,'','','{}','',NULL,0,'select max(id) from orders',3,'succeeded','','2027-01-07 17:24:35.632451','2027-01-07 17:24:35.632451',NULL,'[]','2027-01-07 17:24:31.416929','2027-01-07 17:24:31.334650','2027-01-07 17:24:31.334683',NULL,1,1,2);
CREATE TABLE "jobs_jobversion" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "author" varchar(150) NOT NULL, "created_at" datetime NOT NULL, "settings" text NOT NULL CHECK ((JSON_VALID("settings") OR "settings" IS NULL)), "sealed_parameters" text NOT NULL, "sealed_raw_secrets" text NOT NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_per_number" UNIQUE ("job_id", "number"));
INSERT INTO "jobs_jobversion" VALUES(1,1,'','2027-01-07 17:24:31.247593','{"name": "cursors", "description": "", "engine": "builtin", "jvm_memory": null, "project": "default", "parameters": {}, "variables": {}, "raw_json": "", "script": "", "source": "shop", "target": "dw", "channels": 1, "error_limit": 0, "rows_per_second": null, "bytes_per_second": null, "batch_size": null, "source_session_sql": "", "target_session_sql": "", "add_new_columns": false, "allow_empty": false, "allow_rounding": false, "zero_dates_as_null": false, "direct_writes": false, "tables": [{"id": 1, "source_schema": "", "source_table": "orders", "query": "", "target_schema": "", "target_table": "appended", "where": "", "mode": "append", "key": [], "split_key": "", "cursor": "id", "look_back": null, "pre_sql": "", "post_sql": "", "columns": []}, {"id": 2, "source_schema": "", "source_table": "orders", "query": "", "target_schema": "", "target_table": "upserted", "where": "", "mode": "upsert", "key": [], "split_key": "", "cursor": "updated_at", "look_back": null, "pre_sql": "", "post_sql": "", "columns": []}], "schedule": null, "after": [], "overlap": "queue", "timeout": null, "stall_limit": 3600, "retries": null, "retry_delay": 30, "freshness": null, "worker_group": "", "alert_emails": "", "time_format": "", "first_start_time": null, "first_start_id": 0, "id_source": null, "id_query": ""}','','',1);
INSERT INTO "jobs_jobversion" VALUES(2,1,'','2027-01-07 17:24:31.305778','{"name": "files", "description": "", "engine": "builtin", "jvm_memory": null, "project": "default", "parameters": {}, "variables": {}, "raw_json": "", "script": "", "source": "shop", "target": "out", "channels": 1, "error_limit": 0, "rows_per_second": null, "bytes_per_second": null, "batch_size": null, "source_session_sql": "", "target_session_sql": "", "add_new_columns": false, "allow_empty": false, "allow_rounding": false, "zero_dates_as_null": false, "direct_writes": false, "tables": [{"id": 3, "source_schema": "", "source_table": "orders", "query": "", "target_schema": "", "target_table": "orders.csv", "where": "", "mode": "append", "key": [], "split_key": "", "cursor": "id", "look_back": null, "pre_sql": "", "post_sql": "", "columns": []}], "schedule": null, "after": [], "overlap": "queue", "timeout": null, "stall_limit": 3600, "retries": null, "retry_delay": 30, "freshness": null, "worker_group": "", "alert_emails": "", "time_format": "", "first_start_time": null, "first_start_id": 0, "id_source": null, "id_query": ""}','','',2);
INSERT INTO "jobs_jobversion" VALUES(3,1,'','2027-01-07 17:24:31.351844','{"name": "windows", "description": "", "engine": "builtin", "jvm_memory": null, "project": "default", "parameters": {}, "variables": {}, "raw_json": "", "script": "", "source": "shop", "target": "dw", "channels": 1, "error_limit": 0, "rows_per_second": null, "bytes_per_second": null, "batch_size": null, "source_session_sql": "", "target_session_sql": "", "add_new_columns": false, "allow_empty": false, "allow_rounding": false, "zero_dates_as_null": false, "direct_writes": false, "tables": [{"id": 4, "source_schema": "", "source_table": "orders", "query": "", "target_schema": "", "target_table": "windowed", "where": "id > ${start_id} and id <= ${end_id}", "mode": "append", "key": [], "split_key": "", "cursor": "", "look_back": null, "pre_sql": "", "post_sql": "", "columns": []}], "schedule": null, "after": [], "overlap": "queue", "timeout": null, "stall_limit": 3600, "retries": null, "retry_delay": 30, "freshness": null, "worker_group": "", "alert_emails": "", "time_format": "", "first_start_time": null, "first_start_id": 0, "id_source": null, "id_query": "select max(id) from orders"}','','',3);
CREATE TABLE "jobs_schedule" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "cron" varchar(500) NOT NULL, "time_zone" varchar(100) NOT NULL, "paused" bool NOT NULL, "catch_up" varchar(10) NOT NULL, "next_at" datetime NULL, "job_id" bigint NOT NULL UNIQUE REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "jobs_tablemapping" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "position" integer unsigned NOT NULL CHECK ("position" >= 0), "source_schema" varchar(500) NOT NULL, "source_table" varchar(500) NOT NULL, "query" text NOT NULL, "where" text NOT NULL, "target_schema" varchar(500) NOT NULL, "target_table" varchar(500) NOT NULL, "mode" varchar(10) NOT NULL, "key" text NOT NULL CHECK ((JSON_VALID("key") OR "key" IS NULL)), "split_key" varchar(500) NOT NULL, "cursor" varchar(500) NOT NULL, "look_back" integer unsigned NULL CHECK ("look_back" >= 0), "pre_sql" text NOT NULL, "post_sql" text NOT NULL, "depth" integer unsigned NOT NULL CHECK ("depth" >= 0), "new_columns" text NOT NULL CHECK ((JSON_VALID("new_columns") OR "new_columns" IS NULL)), "matched_columns" text NOT NULL CHECK ((JSON_VALID("matched_columns") OR "matched_columns" IS NULL)), "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "jobs_tablemapping" VALUES(1,0,'','orders','','','','appended','append','[]','','id',NULL,'','',0,'[]','["id", "updated_at"]',1);
INSERT INTO "jobs_tablemapping" VALUES(2,1,'','orders','','','','upserted','upsert','[]','','updated_at',NULL,'','',0,'[]','["id", "updated_at"]',1);
INSERT INTO "jobs_tablemapping" VALUES(3,0,'','orders','','','','orders.csv','append','[]','','id',NULL,'','',0,'[]','["id", "updated_at"]',2);
INSERT INTO "jobs_tablemapping" VALUES(4,0,'','orders','','id > ${start_id} and id <= ${end_id}','','windowed','append','[]','','',NULL,'','',0,'[]','["id", "updated_at"]',3);
CREATE TABLE "moving_movedjob" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "origin" text NOT NULL, "old_id" bigint NOT NULL, "old_name" text NOT NULL, "beyond" text NOT NULL, "job_id" bigint NOT NULL UNIQUE REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "route" text NOT NULL);
CREATE TABLE "runs_logchunk" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "start" bigint NOT NULL, "end" bigint NOT NULL, "text" text NOT NULL, "run_id" bigint NOT NULL REFERENCES "runs_run" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_chunk_per_place" UNIQUE ("run_id", "end"));
INSERT INTO "runs_logchunk" VALUES(1,0,78,'2027-01-07 17:24:34.205 [worker] INFO  Syncdeck - Starting orders → appended.
',1);
INSERT INTO "runs_logchunk" VALUES(2,78,166,'2027-01-07 17:24:34.212 [worker] INFO  Syncdeck - Copying the rows with id from — to 2.
',1);
INSERT INTO "runs_logchunk" VALUES(3,166,1059,'2027-01-07 17:24:34.593 [job-0] INFO  Engine - Copying from sqlitereader to sqlitewriter.
2027-01-07 17:24:34.609 [job-0] INFO  Engine - Ready to commit.
2027-01-07 17:24:34.614 [job-0] INFO  Engine - Total 2 records, 40 bytes | Speed 1.77KB/s, 90 records/s | Error 0 records, 0 bytes |  All Task WaitWriterTime 0.000s |  All Task WaitReaderTime 0.005s | Percentage 100.00%
2027-01-07 17:24:34.614 [job-0] INFO  Engine - Job done in 0.02 s: 2 rows written, 0 rejected.
任务启动时刻                    : 2027-01-07 17:24:34
任务结束时刻                    : 2027-01-07 17:24:34
任务总计耗时                    :                  0s
任务平均流量                    :            1.73KB/s
记录写入速度                    :             88rec/s
读出记录总数                    :                   2
读写失败总数                    :                   0
2027-01-07 17:24:34.625 [worker] INFO  Syncdeck - Finished: 2 rows written, 0 rejected.
',1);
INSERT INTO "runs_logchunk" VALUES(4,1059,1137,'2027-01-07 17:24:34.637 [worker] INFO  Syncdeck - Starting orders → upserted.
',1);
INSERT INTO "runs_logchunk" VALUES(5,1137,1313,'2027-01-07 17:24:34.639 [worker] INFO  Syncdeck - Creating the target table:
CREATE TABLE `upserted` (
  `id` INTEGER NOT NULL,
  `updated_at` datetime,
  PRIMARY KEY (`id`)
)
',1);
INSERT INTO "runs_logchunk" VALUES(6,1313,1427,'2027-01-07 17:24:34.642 [worker] INFO  Syncdeck - Copying the rows with updated_at from — to 2025-01-02 09:00:00.
',1);
INSERT INTO "runs_logchunk" VALUES(7,1427,2321,'2027-01-07 17:24:34.671 [job-0] INFO  Engine - Copying from sqlitereader to sqlitewriter.
2027-01-07 17:24:34.683 [job-0] INFO  Engine - Ready to commit.
2027-01-07 17:24:34.687 [job-0] INFO  Engine - Total 2 records, 40 bytes | Speed 2.16KB/s, 110 records/s | Error 0 records, 0 bytes |  All Task WaitWriterTime 0.000s |  All Task WaitReaderTime 0.006s | Percentage 100.00%
2027-01-07 17:24:34.687 [job-0] INFO  Engine - Job done in 0.02 s: 2 rows written, 0 rejected.
任务启动时刻                    : 2027-01-07 17:24:34
任务结束时刻                    : 2027-01-07 17:24:34
任务总计耗时                    :                  0s
任务平均流量                    :            2.12KB/s
记录写入速度                    :            108rec/s
读出记录总数                    :                   2
读写失败总数                    :                   0
2027-01-07 17:24:34.694 [worker] INFO  Syncdeck - Finished: 2 rows written, 0 rejected.
',1);
INSERT INTO "runs_logchunk" VALUES(8,0,80,'2027-01-07 17:24:34.798 [worker] INFO  Syncdeck - Starting orders → orders.csv.
',2);
INSERT INTO "runs_logchunk" VALUES(9,80,168,'2027-01-07 17:24:34.837 [worker] INFO  Syncdeck - Copying the rows with id from — to 2.
',2);
INSERT INTO "runs_logchunk" VALUES(10,168,1060,'2027-01-07 17:24:35.214 [job-0] INFO  Engine - Copying from sqlitereader to txtfilewriter.
2027-01-07 17:24:35.237 [job-0] INFO  Engine - Ready to commit.
2027-01-07 17:24:35.244 [job-0] INFO  Engine - Total 2 records, 40 bytes | Speed 288B/s, 14 records/s | Error 0 records, 0 bytes |  All Task WaitWriterTime 0.000s |  All Task WaitReaderTime 0.003s | Percentage 100.00%
2027-01-07 17:24:35.244 [job-0] INFO  Engine - Job done in 0.14 s: 2 rows written, 0 rejected.
任务启动时刻                    : 2027-01-07 17:24:35
任务结束时刻                    : 2027-01-07 17:24:35
任务总计耗时                    :                  0s
任务平均流量                    :              286B/s
记录写入速度                    :             14rec/s
读出记录总数                    :                   2
读写失败总数                    :                   0
2027-01-07 17:24:35.257 [worker] INFO  Syncdeck - Finished: 2 rows written, 0 rejected.
',2);
INSERT INTO "runs_logchunk" VALUES(11,0,78,'2027-01-07 17:24:35.282 [worker] INFO  Syncdeck - Starting orders → windowed.
',3);
INSERT INTO "runs_logchunk" VALUES(12,78,168,'2027-01-07 17:24:35.589 [job-0] INFO  Engine - Copying from sqlitereader to sqlitewriter.
',3);
INSERT INTO "runs_logchunk" VALUES(13,168,969,'2027-01-07 17:24:35.608 [job-0] INFO  Engine - Ready to commit.
2027-01-07 17:24:35.617 [job-0] INFO  Engine - Total 2 records, 40 bytes | Speed 603B/s, 30 records/s | Error 0 records, 0 bytes |  All Task WaitWriterTime 0.000s |  All Task WaitReaderTime 0.006s | Percentage 100.00%
2027-01-07 17:24:35.618 [job-0] INFO  Engine - Job done in 0.07 s: 2 rows written, 0 rejected.
任务启动时刻                    : 2027-01-07 17:24:35
任务结束时刻                    : 2027-01-07 17:24:35
任务总计耗时                    :                  0s
任务平均流量                    :              598B/s
记录写入速度                    :             29rec/s
读出记录总数                    :                   2
读写失败总数                    :                   0
2027-01-07 17:24:35.628 [worker] INFO  Syncdeck - Finished: 2 rows written, 0 rejected.
',3);
CREATE TABLE "runs_rejectedrow" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "number" bigint NULL, "source" text NOT NULL, "column" text NOT NULL, "reason" text NOT NULL, "values_json" text NOT NULL, "table_id" bigint NOT NULL REFERENCES "runs_tablerun" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "runs_run" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "status" varchar(12) NOT NULL, "started_at" datetime NULL, "finished_at" datetime NULL, "exit_code" integer NULL, "rows_read" bigint NOT NULL, "rows_written" bigint NULL, "rows_rejected" bigint NOT NULL, "bytes_read" bigint NOT NULL, "progress" real NOT NULL, "cause" text NOT NULL, "transient" bool NOT NULL, "trigger" varchar(12) NOT NULL, "requested_by" varchar(150) NOT NULL, "sealed_parameters" text NOT NULL, "shown_parameters" text NOT NULL CHECK ((JSON_VALID("shown_parameters") OR "shown_parameters" IS NULL)), "engine" varchar(10) NOT NULL, "worker" varchar(255) NOT NULL, "queued_at" datetime NOT NULL, "heartbeat_at" datetime NULL, "stop_requested" bool NOT NULL, "job_version" integer unsigned NOT NULL CHECK ("job_version" >= 0), "quiet" bool NOT NULL, "scheduled_for" datetime NOT NULL, "window_start" datetime NULL, "end_id" bigint NULL, "only_tables" text NOT NULL CHECK ((JSON_VALID("only_tables") OR "only_tables" IS NULL)), "cursor_range" text NULL CHECK ((JSON_VALID("cursor_range") OR "cursor_range" IS NULL)), "whole" bool NOT NULL, "attempt" smallint unsigned NOT NULL CHECK ("attempt" >= 0), "not_before" datetime NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "retry_of_id" bigint NULL);
INSERT INTO "runs_run" VALUES(1,'succeeded','2027-01-07 17:24:34.153194','2027-01-07 17:24:34.704154',0,4,4,0,80,1.0,'',0,'command','','','{}','builtin','worker','2027-01-07 17:24:33.532534','2027-01-07 17:24:34.153',0,1,0,'2027-01-07 17:24:33.532534',NULL,NULL,'[]',NULL,1,1,NULL,1,NULL);
INSERT INTO "runs_run" VALUES(2,'succeeded','2027-01-07 17:24:34.718709','2027-01-07 17:24:35.259990',0,2,2,0,40,1.0,'',0,'command','','','{}','builtin','worker','2027-01-07 17:24:34.120678','2027-01-07 17:24:34.719',0,1,0,'2027-01-07 17:24:34.120678',NULL,NULL,'[]',NULL,1,1,NULL,2,NULL);
INSERT INTO "runs_run" VALUES(3,'succeeded','2027-01-07 17:24:35.270508','2027-01-07 17:24:35.632451',0,2,2,0,40,1.0,'',0,'command','','','{"start_id": "0", "end_id": "2"}','builtin','worker','2027-01-07 17:24:34.143133','2027-01-07 17:24:35.271',0,1,0,'2027-01-07 17:24:34.143133',NULL,2,'[]',NULL,1,1,NULL,3,NULL);
CREATE TABLE "runs_tablerun" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "status" varchar(12) NOT NULL, "started_at" datetime NULL, "finished_at" datetime NULL, "exit_code" integer NULL, "rows_read" bigint NOT NULL, "rows_written" bigint NULL, "rows_rejected" bigint NOT NULL, "bytes_read" bigint NOT NULL, "progress" real NOT NULL, "cause" text NOT NULL, "transient" bool NOT NULL, "name" text NOT NULL, "job_json" text NOT NULL, "publish_json" text NOT NULL, "columns" text NOT NULL CHECK ((JSON_VALID("columns") OR "columns" IS NULL)), "log_start" bigint NULL, "log_end" bigint NULL, "committing" bool NOT NULL, "mapping_id" bigint NULL REFERENCES "jobs_tablemapping" ("id") DEFERRABLE INITIALLY DEFERRED, "run_id" bigint NOT NULL REFERENCES "runs_run" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "runs_tablerun" VALUES(1,'succeeded','2027-01-07 17:24:34.203336','2027-01-07 17:24:34.625853',0,2,2,0,40,1.0,'',0,'orders → appended','{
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
              "`id`",
              "`updated_at`"
            ],
            "where": "((NOT (`id` IS NULL)) AND ((`id` < 2) OR (((`id` >= 2) AND (`id` <= 2)) AND (((`id` = 2))))))",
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
              "`id`",
              "`updated_at`"
            ],
            "postSql": [
              "INSERT INTO `syncdeck_receipts` (`receipt`, `outcome`) VALUES (''8bd5d13effaee26cc682ea0c7421ee72'', ''published'')"
            ],
            "connection": [
              {
                "jdbcUrl": "jdbc:sqlite:/srv/syncdeck/files/dw.db",
                "table": [
                  "`appended`"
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
}','','["id", "updated_at"]',0,1059,1,1,1);
INSERT INTO "runs_tablerun" VALUES(2,'succeeded','2027-01-07 17:24:34.636599','2027-01-07 17:24:34.695343',0,2,2,0,40,1.0,'',0,'orders → upserted','{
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
              "`id`",
              "`updated_at`"
            ],
            "where": "(((NOT (`updated_at` IS NULL)) AND (`updated_at` <= ''2025-01-02 09:00:00'')) OR (`updated_at` IS NULL))",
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
              "`id`",
              "`updated_at`"
            ],
            "writeMode": "update(`id`)",
            "connection": [
              {
                "jdbcUrl": "jdbc:sqlite:/srv/syncdeck/files/dw.db",
                "table": [
                  "`upserted`"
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
}','','["id", "updated_at"]',1059,2321,1,2,1);
INSERT INTO "runs_tablerun" VALUES(3,'succeeded','2027-01-07 17:24:34.797557','2027-01-07 17:24:35.258267',0,2,2,0,40,1.0,'',0,'orders → orders.csv','{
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
              "`id`",
              "`updated_at`"
            ],
            "where": "((NOT (`id` IS NULL)) AND ((`id` < 2) OR (((`id` >= 2) AND (`id` <= 2)) AND (((`id` = 2))))))",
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
          "name": "txtfilewriter",
          "parameter": {
            "root": "/srv/syncdeck/files/out",
            "fileFormat": "csv",
            "encoding": "UTF-8",
            "fieldDelimiter": ",",
            "nullFormat": "",
            "path": "/srv/syncdeck/files/out",
            "fileName": "orders.csv",
            "asTable": true,
            "writeMode": "append",
            "header": [
              "id",
              "updated_at"
            ],
            "byteEncoding": "base64",
            "receipt": "f27b3024a7fa4de289980076d6d3dd0a"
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
}','','["id", "updated_at"]',0,1060,1,3,2);
INSERT INTO "runs_tablerun" VALUES(4,'succeeded','2027-01-07 17:24:35.281907','2027-01-07 17:24:35.629214',0,2,2,0,40,1.0,'',0,'orders → windowed','{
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
              "`id`",
              "`updated_at`"
            ],
            "where": "id > 0 and id <= 2",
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
              "`id`",
              "`updated_at`"
            ],
            "connection": [
              {
                "jdbcUrl": "jdbc:sqlite:/srv/syncdeck/files/dw.db",
                "table": [
                  "`windowed`"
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
}','','["id", "updated_at"]',0,969,1,4,3);
CREATE TABLE "runs_tally" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "hour" datetime NOT NULL, "succeeded" integer unsigned NOT NULL CHECK ("succeeded" >= 0), "unchanged" integer unsigned NOT NULL CHECK ("unchanged" >= 0), "failed" integer unsigned NOT NULL CHECK ("failed" >= 0), "rows_written" bigint NOT NULL, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_tally_each" UNIQUE ("project_id", "hour"));
INSERT INTO "runs_tally" VALUES(1,'2027-01-07 17:00:00',3,0,0,8,1);
CREATE TABLE "runs_windowmark" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "time" datetime NULL, "last_id" bigint NULL, "job_id" bigint NOT NULL REFERENCES "jobs_job" ("id") DEFERRABLE INITIALLY DEFERRED, "mapping_id" bigint NULL UNIQUE REFERENCES "jobs_tablemapping" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "runs_windowmark" VALUES(1,NULL,2,3,4);
CREATE TABLE "runs_worker" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(255) NOT NULL UNIQUE, "role" varchar(10) NOT NULL, "groups" text NOT NULL CHECK ((JSON_VALID("groups") OR "groups" IS NULL)), "slots" integer unsigned NOT NULL CHECK ("slots" >= 0), "engines" text NOT NULL CHECK ((JSON_VALID("engines") OR "engines" IS NULL)), "load" real NOT NULL, "memory_used" bigint NOT NULL, "memory_total" bigint NOT NULL, "started_at" datetime NOT NULL, "heartbeat_at" datetime NOT NULL);
CREATE TABLE "teams_event" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "at" datetime NOT NULL, "user" varchar(150) NOT NULL, "verb" varchar(10) NOT NULL, "kind" varchar(100) NOT NULL, "name" varchar(500) NOT NULL, "detail" text NOT NULL, "link" varchar(200) NOT NULL, "project_id" bigint NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "teams_event" VALUES(1,'2027-01-07 17:24:31.066486','','created','datasources.datasource','shop','','/datasources/1/',1);
INSERT INTO "teams_event" VALUES(2,'2027-01-07 17:24:31.096322','','created','datasources.datasource','dw','','/datasources/2/',1);
INSERT INTO "teams_event" VALUES(3,'2027-01-07 17:24:31.194457','','created','datasources.datasource','out','','/datasources/3/',1);
INSERT INTO "teams_event" VALUES(4,'2027-01-07 17:24:31.249793','','created','jobs.job','cursors','','/jobs/1/',1);
INSERT INTO "teams_event" VALUES(5,'2027-01-07 17:24:31.306946','','created','jobs.job','files','','/jobs/2/',1);
INSERT INTO "teams_event" VALUES(6,'2027-01-07 17:24:31.352971','','created','jobs.job','windows','','/jobs/3/',1);
INSERT INTO "teams_event" VALUES(7,'2027-01-07 17:24:34.085734','','ran','jobs.job','cursors','#1','/runs/1/',1);
INSERT INTO "teams_event" VALUES(8,'2027-01-07 17:24:34.127356','','ran','jobs.job','files','#2','/runs/2/',1);
INSERT INTO "teams_event" VALUES(9,'2027-01-07 17:24:34.145007','','ran','jobs.job','windows','#3','/runs/3/',1);
CREATE TABLE "teams_membership" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "role" varchar(10) NOT NULL, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" bigint NOT NULL REFERENCES "teams_project" ("id") DEFERRABLE INITIALLY DEFERRED, CONSTRAINT "one_role_each" UNIQUE ("user_id", "project_id"));
CREATE TABLE "teams_project" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(200) NOT NULL UNIQUE, "description" varchar(500) NOT NULL, "job_defaults" text NOT NULL CHECK ((JSON_VALID("job_defaults") OR "job_defaults" IS NULL)));
INSERT INTO "teams_project" VALUES(1,'default','','{}');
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
CREATE INDEX "loud_runs" ON "runs_run" ("queued_at") WHERE "quiet" = 0;
CREATE INDEX "loud_job_runs" ON "runs_run" ("job_id", "queued_at") WHERE "quiet" = 0;
CREATE UNIQUE INDEX "one_running_per_job" ON "runs_run" ("job_id") WHERE "status" = 'running';
CREATE UNIQUE INDEX "one_run_per_tick" ON "runs_run" ("job_id", "scheduled_for") WHERE ("attempt" = 1 AND "trigger" = 'schedule');
CREATE INDEX "runs_tablerun_mapping_id_c582f928" ON "runs_tablerun" ("mapping_id");
CREATE INDEX "runs_tablerun_run_id_7f7c771b" ON "runs_tablerun" ("run_id");
CREATE INDEX "runs_rejectedrow_table_id_059a0eee" ON "runs_rejectedrow" ("table_id");
CREATE INDEX "runs_windowmark_job_id_6a5bc86f" ON "runs_windowmark" ("job_id");
CREATE INDEX "runs_tally_hour_20cf8078" ON "runs_tally" ("hour");
CREATE INDEX "django_session_expire_date_a5c62663" ON "django_session" ("expire_date");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('django_migrations',33);
INSERT INTO "sqlite_sequence" VALUES('jobs_dependency',0);
INSERT INTO "sqlite_sequence" VALUES('jobs_jobversion',3);
INSERT INTO "sqlite_sequence" VALUES('alerts_affected',0);
INSERT INTO "sqlite_sequence" VALUES('django_content_type',34);
INSERT INTO "sqlite_sequence" VALUES('auth_permission',136);
INSERT INTO "sqlite_sequence" VALUES('auth_group',0);
INSERT INTO "sqlite_sequence" VALUES('auth_user',0);
INSERT INTO "sqlite_sequence" VALUES('axes_accessattempt',0);
INSERT INTO "sqlite_sequence" VALUES('axes_accesslog',0);
INSERT INTO "sqlite_sequence" VALUES('increments_mark',3);
INSERT INTO "sqlite_sequence" VALUES('moving_movedjob',0);
INSERT INTO "sqlite_sequence" VALUES('runs_logchunk',13);
INSERT INTO "sqlite_sequence" VALUES('runs_tally',1);
INSERT INTO "sqlite_sequence" VALUES('teams_project',1);
INSERT INTO "sqlite_sequence" VALUES('datasources_datasource',3);
INSERT INTO "sqlite_sequence" VALUES('teams_event',9);
INSERT INTO "sqlite_sequence" VALUES('jobs_job',3);
INSERT INTO "sqlite_sequence" VALUES('jobs_tablemapping',4);
INSERT INTO "sqlite_sequence" VALUES('runs_run',3);
INSERT INTO "sqlite_sequence" VALUES('runs_tablerun',4);
INSERT INTO "sqlite_sequence" VALUES('increments_window',3);
INSERT INTO "sqlite_sequence" VALUES('runs_windowmark',1);
COMMIT;
