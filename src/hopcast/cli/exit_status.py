"""How a command ends. Status 1 is a verdict, so nothing else may end with it."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from enum import IntEnum

from hopcast.base.errors import HopcastError, os_error_text

SHOWN_FRAMES = 6


class Status(IntEnum):
    FINE = 0
    SLO_NOT_MET = 1
    BAD_INPUT = 2
    OWN_FAULT = 3
    # As a shell reports a program that the signal has ended.
    INTERRUPTED = 128 + signal.SIGINT
    CLOSED_PIPE = 128 + signal.SIGPIPE


class SloNotMet(Exception):
    """The command has printed its answer: an SLO is missed or not confirmed, or a link is overloaded."""


def status_of(command: Callable[[], object]) -> Status:
    """Run the command, and report what stopped it."""
    try:
        command()
    except SloNotMet:
        return Status.SLO_NOT_MET
    except SystemExit as stop:
        if stop.code in (Status.FINE, Status.BAD_INPUT, Status.INTERRUPTED):
            return Status(int(stop.code))
        # Typer turns a closed pipe and an EOFError into status 1, and a plugin may exit as it likes.
        return _reported(_first_cause(stop))
    except BaseException as error:
        return _reported(error)
    return Status.FINE


def _first_cause(error: BaseException) -> BaseException:
    return _first_cause(error.__context__) if error.__context__ else error


def _reported(error: BaseException) -> Status:
    match error:
        case KeyboardInterrupt():
            return Status.INTERRUPTED
        case BrokenPipeError():
            return Status.CLOSED_PIPE
        case HopcastError():
            _say(str(error))
            return Status.BAD_INPUT
        case OSError():
            _say(os_error_text(error))
            return Status.BAD_INPUT
        case BrokenExecutor():
            _say(str(error))
            return Status.OWN_FAULT
        case MemoryError():
            _say("the memory ran out. Try a smaller network, or a machine with more memory.")
            return Status.OWN_FAULT
    details = [
        *traceback.format_tb(error.__traceback__, limit=-SHOWN_FRAMES),
        *traceback.format_exception_only(error),
    ]
    _say(f"an internal fault stopped the command. Please report it with these lines:\n{''.join(details)}")
    return Status.OWN_FAULT


def _say(message: str) -> None:
    with suppress(OSError):  # standard error may be a closed pipe too
        print(f"hopcast: {message.rstrip()}", file=sys.stderr)


def drop_unwritten_text() -> None:
    """Python flushes once more as it exits. Should that fail, it would change the status to 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
