"""Find the installed plug-ins. A plug-in's entry point names the module that adds its kinds."""

from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

PLUGINS = entry_points(group="labeling_study.plugins")


def in_plugins(name: str) -> list[Path]:
    """Return the file or folder of this name in each plug-in's package that has one."""
    specs = (find_spec(plugin.module.partition(".")[0]) for plugin in PLUGINS)
    folders = (folder for spec in specs if spec for folder in spec.submodule_search_locations or ())
    return [path for folder in folders if (path := Path(folder) / name).exists()]
