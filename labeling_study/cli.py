"""The entry point of `labeling-study` and `manage.py`."""

import atexit
import gc
import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from labeling_study.hosting.data_folder import make_data_folder

STAGES = {
    "Make a study": ("demo", "init", "build_stimuli", "load_study", "create_counting_study"),
    "Plan and try it": ("simulate", "power", "preregister"),
    "Run it": ("serve", "account", "backup", "restore"),
    "Get its results": ("export", "analyze", "package"),
    "Without participants": ("collaborate",),
}
COMMANDS = [name for names in STAGES.values() for name in names]


def main() -> None:
    # With torch or JAX loaded, the last collections of garbage would delay the exit by a second.
    atexit.register(gc.freeze)
    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    if name in ("--version", "version"):
        print(version("labeling-study"))
    elif name in ("--help", "-h") or sys.argv[1:] == ["help"]:
        for stage, names in STAGES.items():
            lines = (f"  {n:<23}{load_command_class('labeling_study', n).help}" for n in names)
            print(f"{stage}:", *lines, "", sep="\n")
        print("Add --help to a command for its options.")
    else:
        if name in get_commands() and name not in COMMANDS:
            make_data_folder()
        execute_from_command_line()
