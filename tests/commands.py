"""Run a command in this process, which is far quicker than starting the command line."""

import io

import pytest
from django.core.management import CommandError, call_command


def run(*arguments):
    """Return what the command prints."""
    output = io.StringIO()
    call_command(*map(str, arguments), stdout=output)
    return output.getvalue()


def refusal(*arguments):
    """Return the message with which the command stops."""
    with pytest.raises(CommandError) as stopped:
        run(*arguments)
    return str(stopped.value)
