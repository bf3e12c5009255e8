"""Every setting comes from the environment; docs/configuration.md describes them."""

from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from django.utils.csp import CSP

from common.keys import private_key, saved_key
from config import environment as env

django_stubs_ext.monkeypatch()

BASE_DIR = Path(__file__).resolve().parent.parent

SYNCDECK_HOME = env.home("SYNCDECK_HOME")
FILE_ROOTS = env.folders("SYNCDECK_FILE_ROOTS") or [(SYNCDECK_HOME / "files").resolve()]
DATAX_HOME = env.text("DATAX_HOME")
ADMIN_PASSWORD = env.text("SYNCDECK_ADMIN_PASSWORD")
MAX_SAVED_REJECTS = env.number("SYNCDECK_MAX_SAVED_REJECTS", 100_000, lowest=0)
MAX_LOG_MIB = env.number("SYNCDECK_MAX_LOG_MIB", 128)
RETENTION_DAYS = env.number("SYNCDECK_RETENTION_DAYS", 30, lowest=0)
LOST_AFTER_SECONDS = env.number("SYNCDECK_LOST_AFTER_SECONDS", 40)
SHUTDOWN_SECONDS = env.number("SYNCDECK_SHUTDOWN_SECONDS", 5, lowest=0)
ALERT_GATHER_SECONDS = env.number("SYNCDECK_ALERT_GATHER_SECONDS", 30, lowest=0)
SITE_URL = env.url("SYNCDECK_URL", "https://sync.example.com", ["http", "https"]).rstrip("/")

SECRET_KEY = env.text("SYNCDECK_SECRET_KEY") or private_key(SYNCDECK_HOME / "secret.key")
ENCRYPTION_KEY_FILE = SYNCDECK_HOME / "encryption.key"
ENCRYPTION_KEY = env.text("SYNCDECK_ENCRYPTION_KEY") or private_key(ENCRYPTION_KEY_FILE)
# Still read, until `manage.py rotate_key` has encrypted everything with the current key.
OLD_ENCRYPTION_KEY_FILE = SYNCDECK_HOME / "encryption.key.old"
OLD_ENCRYPTION_KEY = env.text("SYNCDECK_OLD_ENCRYPTION_KEY") or saved_key(OLD_ENCRYPTION_KEY_FILE)

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.words("SYNCDECK_ALLOWED_HOSTS")]
if _site_host := urlsplit(SITE_URL).hostname:
    ALLOWED_HOSTS.append(_site_host)
    CSRF_TRUSTED_ORIGINS = [f"{urlsplit(SITE_URL).scheme}://{urlsplit(SITE_URL).netloc}"]
BEHIND_PROXY = env.flag("SYNCDECK_BEHIND_HTTPS_PROXY")
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = LANGUAGE_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # They ask for HSTS on all subdomains and in browsers' own lists, which is the domain's affair.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Cookies ignore ports, so Django's default names would clash with other sites on localhost.
SESSION_COOKIE_NAME = "syncdeck_session"
CSRF_COOKIE_NAME = "syncdeck_csrf"
SECURE_CSP = {
    "default-src": [CSP.SELF],
    # Bootstrap draws its ticks and arrows with data: images.
    "img-src": [CSP.SELF, "data:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

OWN_APPS = [
    "config",
    "teams",
    "datasources",
    "jobs",
    "watermarks",
    "alerts",
    "runs",
    "import_export",
    "maintenance",
]
INSTALLED_APPS = [
    *OWN_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "bootstrap",
    "django_ace",
    "django_filters",
    "rest_framework",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "config.middleware.size_limit",
    "config.middleware.viewer_zone",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "teams.permissions.PagePermissions",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "config.middleware.live_redirects",
    "teams.submissions.submit_once",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "config.urls"
ROUTE_RULES = "config.routes.RULES"
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
# By name and address together, so that a stranger's guesses do not lock the owner out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = env.number("SYNCDECK_SIGN_IN_TRIES", 5)
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False
AXES_CLIENT_IP_CALLABLE = "teams.authentication.client_address"
AXES_LOCKOUT_CALLABLE = "teams.authentication.locked_out"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {
        "NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator",
        "OPTIONS": {"user_attributes": ["username"], "max_similarity": 1},
    },
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "OPTIONS": {
            "builtins": [
                "common.templatetags.parts",
                "django.templatetags.i18n",
                "django.templatetags.static",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "teams.flags.flags",
            ],
        },
    }
]

STATIC_URL = "static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
# Served from where the packages put them, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True

# The builder posts several fields for each column, and a table may have 1,600 columns.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 30_000
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 << 20
DATA_UPLOAD_MAX_NUMBER_FILES = 2_000
# Uploads hold passwords, so none is spooled to the disk.
FILE_UPLOAD_MAX_MEMORY_SIZE = DATA_UPLOAD_MAX_MEMORY_SIZE

DATABASES = {"default": env.database("DATABASE_URL", SYNCDECK_HOME / "syncdeck.sqlite3")}

if _redis_url := env.url("REDIS_URL", "redis://host:6379/0", ["redis", "rediss", "redis+socket"]):
    CELERY_BROKER_URL = _redis_url
    CELERY_BROKER_TRANSPORT_OPTIONS: dict[str, Any] = {
        "socket_connect_timeout": 3,
        "socket_timeout": 10,
        # A request must not wait for a broker that is away: workers find the run by themselves.
        "max_retries": 0,
    }
    CELERY_WORKER_DISABLE_PREFETCH = True
    # Left alone, kombu trusts any certificate. Options in the URL take the place of these.
    if _redis_url.startswith("rediss:"):
        CELERY_BROKER_USE_SSL = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
else:
    CELERY_BROKER_URL = f"sqlite:///{SYNCDECK_HOME / 'broker.sqlite3'}"
    CELERY_BROKER_TRANSPORT = "config.broker:Transport"
    CELERY_BROKER_TRANSPORT_OPTIONS = {"connect_args": {"timeout": 60}}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_DEFAULT_QUEUE = "default"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_CONCURRENCY = env.number("SYNCDECK_WORKER_SLOTS", 4)
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "teams.authentication.TokenAuthentication",
        "teams.authentication.BasicAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["teams.permissions.ApiPermissions"],
    "DEFAULT_PARSER_CLASSES": ["common.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "common.paging.ByName",
    "EXCEPTION_HANDLER": "config.errors.api_failure",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "URL_FORMAT_OVERRIDE": None,
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Syncdeck",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/",
    "COMPONENT_SPLIT_REQUEST": True,
    "SORT_OPERATIONS": False,
    # Each field lists its own choices, so that no two lists need names to tell them apart.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}

LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LANGUAGE_CODE = env.choice("SYNCDECK_LANGUAGE", [code for code, _name in LANGUAGES])
LOCALE_PATHS = [BASE_DIR / "locale"]
LANGUAGE_COOKIE_NAME = "syncdeck_language"
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
TIME_ZONE = env.time_zone("SYNCDECK_TIME_ZONE")

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "plain"},
        "warnings": {"class": "logging.StreamHandler", "formatter": "plain", "level": "WARNING"},
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "filters": {"outages": {"()": "common.outages.OutageFilter"}},
    "loggers": {
        "django.request": {"level": "ERROR", "filters": ["outages"]},
        # alerts.delivery takes a failure's cause from its details, which are never printed.
        "apprise": {"level": "DEBUG", "handlers": ["warnings"], "propagate": False},
    },
}
