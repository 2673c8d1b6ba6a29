"""Where the bundled installation and the plugins of other packages lie."""

import warnings
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from toolkit_nn._errors import ToolkitWarning

PLUGIN_GROUP = "toolkit_nn.plugins"


def prefix_dir() -> Path:
    """Returns the installation inside this package, with bin, include, lib and share."""
    return Path(__file__).absolute().parent / "prefix"


def cmake_dir() -> Path:
    """Returns the folder of ToolkitConfig.cmake, which is CMake's `Toolkit_DIR`."""
    return prefix_dir() / "lib" / "cmake" / "Toolkit"


def plugin_dirs() -> list[Path]:
    """Returns the folders of the packages that the entry points in `toolkit_nn.plugins` name."""
    folders: list[Path] = []
    for entry in sorted(entry_points(group=PLUGIN_GROUP), key=lambda entry: entry.name):
        try:
            spec = find_spec(entry.value)
        except (ImportError, ValueError):
            spec = None
        if spec and spec.submodule_search_locations:
            folders += map(Path, spec.submodule_search_locations)
        else:
            message = f"the plugin {entry.name!r} is left out: {entry.value!r} is no package"
            warnings.warn(message, ToolkitWarning, stacklevel=2)
    return folders
