"""The product's settings, with a data folder that lasts for one test run."""

import atexit
import os
import shutil
import tempfile

os.environ["LABELING_STUDY_HOME"] = tempfile.mkdtemp(prefix="labeling-study-")
os.environ.pop("LABELING_STUDY_URL", None)
os.environ.pop("LABELING_STUDY_PROLIFIC_TOKEN", None)
atexit.register(shutil.rmtree, os.environ["LABELING_STUDY_HOME"], ignore_errors=True)

from labeling_study.settings import *  # noqa: E402, F403
from labeling_study.settings import DATABASES, HOME  # noqa: E402

# Real participants' draws depend on the key, and are to be the same in every run.
(HOME / "secret_key").write_text("the key of the tests, which guards nothing")
# In a file, so that threads and the export's snapshot meet the locks that they meet in real use.
if "sqlite" in DATABASES["default"]["ENGINE"]:
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
else:
    # PostgreSQL can't drop a database that a thread is still connected to.
    DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Each test client starts the middleware anew, and would list every static file.
WHITENOISE_AUTOREFRESH = True
