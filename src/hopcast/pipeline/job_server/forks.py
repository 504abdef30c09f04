"""The server's loop: fork for each client, and run its script.

This imports nothing of hopcast, so that the tests can serve other copies of the package with it.
"""

import atexit
import ctypes
import gc
import io
import marshal
import multiprocessing.util
import os
import runpy
import select
import signal
import socket
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path

HUGE_PAGE_BYTES = 2 * 1024**2
MADV_COLLAPSE = 25
# How long an interrupted script may take to end its programs and remove its partial files.
TIDYING_S = 3
BUFFERED_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


def _move_heap_to_huge_pages() -> None:
    """A fork and its exit then have far fewer pages to go through. Linux before 6.1 declines."""
    if sys.platform != "linux":
        return
    madvise = ctypes.CDLL(None).madvise
    madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
    for mapping in Path("/proc/self/maps").read_text().splitlines():
        addresses, rights, _, _, inode = mapping.split()[:5]
        if rights == "rw-p" and inode == "0":
            start, end = (int(address, 16) for address in addresses.split("-"))
            for page in range(start + -start % HUGE_PAGE_BYTES, end - HUGE_PAGE_BYTES + 1, HUGE_PAGE_BYTES):
                madvise(page, HUGE_PAGE_BYTES, MADV_COLLAPSE)


def record_of(address: Path, client_id: int) -> Path:
    """Return the link that names the process id of a client's fork, while that runs."""
    return address.with_name(f"fork-of-{client_id}")


def _take_over(client: socket.socket) -> int:
    """Take the client's streams, arguments, folder, environment and process group. Return its process id."""
    _, streams, _, _ = socket.recv_fds(client, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=sys.stdout.isatty())
    with client.makefile("rb") as request:
        sys.argv, folder, environment, client_id = marshal.load(request)
    os.setpgid(0, os.getpgid(client_id))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    tempfile.tempdir = None
    sys.path[:0] = [entry for entry in environment.get("PYTHONPATH", "").split(os.pathsep) if entry]
    return client_id


def _seed_anew() -> None:
    """Otherwise all forks would draw the same numbers, and hide a job that forgets its seed."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()
    if torch := sys.modules.get("torch"):
        torch.default_generator.seed()


def _end_with(client: socket.socket, servers_input: int) -> None:
    """Interrupt the script and then kill it, once its client is gone or the server's input ends."""
    select.select([client.fileno(), servers_input], [], [])
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(TIDYING_S)
    for worker in multiprocessing.active_children():
        worker.kill()
    os.kill(os.getpid(), signal.SIGKILL)


def _run_script() -> int:
    """Run sys.argv as the interpreter would, and return the exit status."""
    try:
        if sys.argv[:2] == ["-P", "-m"]:
            del sys.argv[:2]
            sys.modules.pop(sys.argv[0], None)
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.path.insert(0, str(Path(sys.argv[0]).resolve().parent))
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _finish() -> None:
    """Do what the interpreter does after a script, but for taking down the libraries."""
    # This also ends the pools of concurrent.futures. It can fail on one that is just closing itself, because
    # the script has dropped it. The interpreter goes on then too.
    with suppress(OSError, TypeError):
        threading._shutdown()  # type: ignore[attr-defined]
    # The server's objects are frozen, so these are the script's own.
    files = [each for each in gc.get_objects() if type(each) in BUFFERED_FILES]
    atexit._run_exitfuncs()
    multiprocessing.util._exit_function()  # type: ignore[attr-defined]
    for file in files:
        with suppress(OSError, ValueError):  # it may be closed
            file.flush()
    sys.stdout.flush()
    sys.stderr.flush()


def _serve(client: socket.socket, address: Path) -> None:
    """Run one client's script in this fork. It answers with a byte at the start, and then with the status."""
    atexit._clear()  # the libraries' clean-up is the server's, and takes longer than a small job
    servers_input = os.dup(0)
    os.register_at_fork(after_in_child=client.close)  # or a script's workers would hide that it was killed
    record = record_of(address, _take_over(client))
    record.symlink_to(str(os.getpid()))
    _seed_anew()
    client.sendall(b"!")
    threading.Thread(target=_end_with, args=[client, servers_input], daemon=True).start()
    status = _run_script()
    _finish()
    record.unlink(missing_ok=True)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the client's end now interrupts nothing
    client.sendall(bytes([status % 256]))


def _collect_ended_forks(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def listen(address: str) -> socket.socket:
    """Take connections from now on, and tell the process that started the server."""
    listener = socket.create_server(address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
    print("ready", flush=True)
    return listener


def serve_forks(listener: socket.socket) -> None:
    """Serve clients until the standard input ends."""
    address = Path(listener.getsockname())
    gc.freeze()  # a collection in a fork would copy every page of the libraries
    gc.enable()
    _move_heap_to_huge_pages()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        if os.fork() == 0:
            try:
                listener.close()
                _serve(client, address)
            finally:
                os._exit(0)
        client.close()
        _collect_ended_forks(os.WNOHANG)
    listener.close()
    _collect_ended_forks(0)
