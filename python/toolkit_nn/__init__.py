"""Toolkit fits neural networks into small devices.

`plan`, `run`, `emit` and `measure` are the commands of those names, and their keywords are the
flags. A `Session` runs a model many times.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from toolkit_nn._errors import Error, InputError, TargetError, ToolkitWarning, UsageError
from toolkit_nn._installation import cmake_dir, plugin_dirs, prefix_dir

if TYPE_CHECKING:
    from toolkit_nn._commands import emit, measure, plan, run
    from toolkit_nn._results import Firmware, Measurement, Plan
    from toolkit_nn._session import Session
    from toolkit_nn._tensors import Outputs, TensorInfo
else:
    # The command `toolkit` starts in this package too, and should not wait for NumPy to load.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = ("_commands", "_session")
        homes = (vars(import_module(f"{__name__}.{module}")) for module in modules)
        return next(home[name] for home in homes if name in home)

    def __dir__() -> list[str]:
        return [*__all__, *(name for name in globals() if name.startswith("__"))]


__all__ = [
    "Error",
    "Firmware",
    "InputError",
    "Measurement",
    "Outputs",
    "Plan",
    "Session",
    "TargetError",
    "TensorInfo",
    "ToolkitWarning",
    "UsageError",
    "cmake_dir",
    "emit",
    "measure",
    "plan",
    "plugin_dirs",
    "prefix_dir",
    "run",
]

# Tracebacks then give the names that callers catch.
for _class in (Error, InputError, TargetError, ToolkitWarning, UsageError):
    _class.__module__ = __name__
