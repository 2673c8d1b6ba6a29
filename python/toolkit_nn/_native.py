"""The private C interface of api/python. ctypes releases the GIL for each call."""

import ctypes
import os
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable
from ctypes import c_bool, c_char, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from toolkit_nn._errors import UsageError, error_for
from toolkit_nn._installation import prefix_dir

Results = defaultdict[str, list[bytes]]

_Receiver = ctypes.CFUNCTYPE(None, c_char_p, c_void_p, c_size_t)


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(prefix_dir() / "lib" / "libtoolkit_session.so.0"))
    for name, result, arguments in (
        ("new", c_void_p, []),
        ("delete", None, [c_void_p]),
        ("add", c_int, [c_void_p, c_char_p, c_char_p, c_char_p, c_size_t]),
        ("run", c_int, [c_void_p, c_char_p, _Receiver]),
        ("stop", None, [c_void_p]),
        ("error", c_char_p, [c_void_p]),
        ("input", c_void_p, [c_void_p, c_size_t]),
        ("output", c_void_p, [c_void_p, c_size_t]),
        ("invoke", c_int, [c_void_p]),
        ("reset", c_int, [c_void_p]),
        ("has_full_window", c_bool, [c_void_p]),
    ):
        function = getattr(loaded, f"toolkit_private_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def memory_at(address: int | None, size: int) -> memoryview:
    return memoryview((c_char * size).from_address(address or 0) if size else bytearray())


def text_of(data: bytes) -> str:
    """A model's names and a user's paths need not be UTF-8."""
    return data.decode(errors="backslashreplace")


def c_text(text: str) -> bytes:
    if "\0" in text:
        raise UsageError(f"{text!r} holds a NUL character")
    return os.fsencode(text)


class Call:
    """One command's arguments and results, or a session."""

    def __init__(self) -> None:
        self.results: Results = defaultdict(list)
        self.handle: int = library().toolkit_private_new()
        self.delete = weakref.finalize(self, library().toolkit_private_delete, self.handle)
        self.delete.atexit = False  # Another thread may still be using it then.

    def add(self, kind: str, name: str, data: bytes = b"") -> None:
        add = library().toolkit_private_add
        self.check(add(self.handle, kind.encode(), c_text(name), data, len(data)))

    def check(self, exit_code: int) -> None:
        if exit_code != 0:
            raise error_for(exit_code, text_of(library().toolkit_private_error(self.handle)))

    def run(self, action: str, on_tensors: Callable[[bytes], None] | None = None) -> None:
        """Works on another thread, so that this one hears Ctrl-C. A second one ends the wait."""
        failures: list[BaseException] = []
        done = threading.Event()

        def receive(kind: bytes, address: int | None, size: int) -> None:
            try:
                data = bytes(memory_at(address, size))
                self.results[kind.decode()].append(data)
                if kind == b"tensors" and on_tensors:
                    on_tensors(data)
            except BaseException as failure:  # ctypes would print it and go on.
                failures.append(failure)
                library().toolkit_private_stop(self.handle)

        def work() -> None:
            try:
                run = library().toolkit_private_run
                self.check(run(self.handle, action.encode(), _Receiver(receive)))
            except BaseException as failure:
                failures.append(failure)
            finally:
                done.set()

        worker = threading.Thread(target=work, name=f"toolkit {action}", daemon=True)
        try:
            worker.start()
            done.wait()
        except BaseException:
            library().toolkit_private_stop(self.handle)
            if worker.is_alive():
                done.wait()
            raise
        if failures:
            raise failures[0].with_traceback(None)
