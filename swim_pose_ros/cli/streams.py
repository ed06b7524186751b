"""Standard output and error that cannot be written: a full disk, a closed pipe or descriptor."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO, cast


class StdoutError(Exception):
    """Not an `OSError`, which argparse ignores and file writers report against their own path."""


class _CheckedStdout:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with self._convert_errors():
            return self._stream.write(text)

    def flush(self) -> None:
        with self._convert_errors():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _convert_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            _discard_output(self._stream)
            raise StdoutError(error.strerror) from error


@contextmanager
def check_stdout() -> Iterator[None]:
    """Raise `StdoutError` if a write to stdout in the block fails, or the flush at its end."""
    if sys.stdout is None:
        raise StdoutError(os.strerror(errno.EBADF))
    with redirect_stdout(cast(TextIO, _CheckedStdout(sys.stdout))) as stdout:
        try:
            yield
        finally:
            stdout.flush()


def print_error(message: str) -> None:
    try:
        print(f"swim-pose: {message}", file=sys.stderr, flush=True)
    except OSError:
        _discard_output(sys.stderr)


def _discard_output(stream: TextIO) -> None:
    """Python flushes the stream again at exit, and a failure then sets the exit status to 120."""
    null_descriptor = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, stream.fileno())
    os.close(null_descriptor)
