"""Django's settings, from the environment. Reading them writes nothing."""

from pathlib import Path
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.functional import lazy

from labeling_study.hosting.data_folder import stored_secret_key
from labeling_study.hosting.logs import log_settings
from labeling_study.hosting.plugins import in_plugins

env = environ.Env()

HOME: Path = Path(env.str("LABELING_STUDY_HOME", "") or "data").expanduser().resolve()
SECRET_KEY = env.str("LABELING_STUDY_SECRET_KEY", "") or lazy(stored_secret_key, str)(HOME)

PUBLIC_URL: str = env.str("LABELING_STUDY_URL", "").rstrip("/")
_public = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (_public.scheme not in ("http", "https") or not _public.hostname or _public.path):
    raise ImproperlyConfigured(
        f'LABELING_STUDY_URL is "{PUBLIC_URL}". Give a scheme and a host with no path, such as '
        "https://study.example.org."
    )
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *filter(None, [_public.hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
BEHIND_PROXY = _public.scheme == "https"
CSRF_COOKIE_SECURE = SESSION_COOKIE_SECURE = SECURE_SSL_REDIRECT = BEHIND_PROXY
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if BEHIND_PROXY else None
SECURE_REDIRECT_EXEMPT = [r"^health/?$"]
# A day: long enough for any participant, and too short for browsers' permanent preload lists.
SECURE_HSTS_SECONDS = 24 * 3600 * BEHIND_PROXY
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = BEHIND_PROXY
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "labeling_study.console.middleware.expired_form"
# hosting.limits sets the limits on a request's size, which are lower for participants.
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 2**20
# The Settings page sends about eight fields for each of up to 2,000 questions.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000

AI_URL: str = env.str("LABELING_STUDY_AI_URL", "")
AI_KEY_VARIABLE = "LABELING_STUDY_AI_KEY" if env.str("LABELING_STUDY_AI_KEY", "") else ""

PROLIFIC_TOKEN: str = env.str("LABELING_STUDY_PROLIFIC_TOKEN", "").strip()
PROLIFIC_URL: str = env.str("LABELING_STUDY_PROLIFIC_URL", "") or "https://api.prolific.com"
_prolific = urlsplit(PROLIFIC_URL)
if _prolific.scheme != "https" and _prolific.hostname not in ("localhost", "127.0.0.1", "::1"):
    raise ImproperlyConfigured(
        "LABELING_STUDY_PROLIFIC_URL must start with https://, so that nobody can read the token."
    )

LOGIN_URL = "login"
SESSION_COOKIE_PATH = "/console/"
SESSION_COOKIE_AGE = 12 * 3600
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
]

if env.str("DATABASE_URL", ""):
    _database = env.db("DATABASE_URL")
else:
    _database = {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "db.sqlite3"}
if _database["ENGINE"] == "django.db.backends.sqlite3":
    _database["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
DATABASES = {"default": _database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "labeling_study",
    "labeling_study.studies",
    "labeling_study.dialogues",
    "labeling_study.labeling",
    "labeling_study.counting",
    "labeling_study.console",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "labeling_study.hosting.limits.limit_requests",
    "labeling_study.console.health.answer_health_checks",
    "labeling_study.studies.language.active.language_middleware",
    "django.middleware.common.CommonMiddleware",
    "labeling_study.console.middleware.ConsoleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "labeling_study.urls"
WSGI_APPLICATION = "labeling_study.wsgi.application"

# A wheel has examples/, templates/ and static/ inside this package, and a checkout beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates", *in_plugins("templates")],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
            ],
            "libraries": {"i18n": "labeling_study.studies.language.tags"},
        },
    }
]
EXAMPLES: Path = _assets / "examples"
# It warns that our `i18n` takes the place of Django's, which is meant.
SILENCED_SYSTEM_CHECKS = ["templates.W003"]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static", *in_plugins("static")]
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    # The key in a participant's address is their credential; no cookie grants anything.
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "UNAUTHENTICATED_USER": None,
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "labeling_study.studies.flow.api.AlwaysJson",
    "DEFAULT_PERMISSION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "labeling-study",
    "DESCRIPTION": "What a participant's pages call. The key in the path is the only credential.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
}

TIME_ZONE = "UTC"
LANGUAGE_CODE = "en"
LOGGING = log_settings("WARNING")
