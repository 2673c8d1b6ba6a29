"""An exception for each exit code of the command, with the command's message."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from toolkit_nn._results import Plan


class Error(Exception):
    """The base of Toolkit's exceptions."""

    exit_code: ClassVar[int]


class InputError(Error):
    """A model, a profile or an array is wrong, or a file cannot be read or written."""

    exit_code = 1


class UsageError(Error):
    """The request itself is wrong, such as two keywords that conflict."""

    exit_code = 2


class TargetError(Error):
    """The model is valid, but the target cannot hold it or run it."""

    exit_code = 3
    plan: Plan | None = None
    """The plan that does not fit, where `toolkit_nn.plan` made one."""


class ToolkitWarning(UserWarning):
    """What the command prints as a warning."""


def error_for(exit_code: int, message: str) -> Error:
    return (InputError, UsageError, TargetError)[exit_code - 1](message)
