"""Log lines that hold no network address, no recruiter id and no secret of a link."""

import logging
import re

_PRIVATE = re.compile(
    "|".join(
        [
            r"(?<=/p/)\w{32}",
            r"(?<=/preview/)[^/\s]+|(?<=/invitation/)[^/\s]+",
            r"(?<=\?)[^\s'\"]+",
            r"(?<![\w.])\d{1,3}(\.\d{1,3}){3}(?![\w.])",
            r"(?<![\w:])([0-9a-fA-F]{0,4}:){2,7}[0-9a-fA-F]{1,4}(?![\w:])",
            r"\b[0-9a-f]{24}\b",
            # PostgreSQL repeats the row that it refused.
            r"(?<=DETAIL:).*",
        ]
    )
)


class RedactingFormatter(logging.Formatter):
    """Blanks addresses, ids and secrets in what libraries log. Our own lines use pseudonyms."""

    def format(self, record: logging.LogRecord) -> str:
        time = self.formatTime(record, "%Y-%m-%d %H:%M:%S")
        return f"{time} {record.levelname} {_PRIVATE.sub('…', super().format(record))}"


def log_settings(level: str) -> dict[str, object]:
    """Return a `logging.config.dictConfig`, with the product's own lines at this level."""
    own = {"handlers": ["stderr"], "propagate": False}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"redacting": {"()": RedactingFormatter}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "redacting"}},
        "root": {"handlers": ["stderr"], "level": "ERROR"},
        "loggers": {
            "labeling_study": own | {"level": level},
            "django": own | {"level": "ERROR"},
            "django.security.DisallowedHost": {"level": "CRITICAL"},
            "_granian": own | {"level": "WARNING"},
        },
    }
