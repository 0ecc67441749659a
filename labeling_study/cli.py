"""The entry point of `labeling-study` and `manage.py`."""

import os
import sys
from importlib.metadata import version

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class

from labeling_study.hosting.data_folder import make_data_folder

COMMANDS = (
    "demo",
    "init",
    "build_stimuli",
    "load_study",
    "create_counting_study",
    "serve",
    "simulate",
    "export",
    "analyze",
    "power",
    "preregister",
    "package",
    "collaborate",
    "account",
    "backup",
    "restore",
)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "labeling_study.settings"
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    if name in ("--version", "version"):
        print(version("labeling-study"))
    elif name in ("--help", "-h") or sys.argv[1:] == ["help"]:
        print(_overview())
    else:
        if name in get_commands() and name not in COMMANDS:
            make_data_folder()
        execute_from_command_line()


def _overview() -> str:
    lines = [f"  {name:<23}{load_command_class('labeling_study', name).help}" for name in COMMANDS]
    return "\n".join(["Commands:", *lines, "", "Add --help to a command for its options."])
