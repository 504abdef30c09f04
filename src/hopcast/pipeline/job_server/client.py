"""Have the server run a script in this process's place. What it cannot take runs in an ordinary Python.

Usage: client.py ADDRESS (SCRIPT | -P -m MODULE) [ARGUMENTS]
"""

import _socket  # `socket` would import so much that it doubles this program's time
import marshal
import os
import sys

KILLED = "hopcast: the job was killed or has crashed. It may need more memory."
# How long to wait for a script after Ctrl-C.
TIDYING_S = 10


def _can_be_forked(arguments: list[str]) -> bool:
    """The server knows no other option of the interpreter, and has loaded its libraries for one thread."""
    if None in (sys.stdin, sys.stdout, sys.stderr):  # the socket would take a closed stream's place
        return False
    is_script = bool(arguments) and not arguments[0].startswith("-")
    return (is_script or arguments[:2] == ["-P", "-m"]) and os.environ.get("OMP_NUM_THREADS", "1") == "1"


def _hand_over(server: _socket.socket, address: str, arguments: list[str]) -> bool:
    """Return whether a fork has taken the script. None does if the server has ended."""
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    request = (arguments, os.path.realpath("."), dict(os.environ), os.getpid())
    try:
        server.connect(address)
        server.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
        server.sendall(marshal.dumps(request))
        return bool(server.recv(1))
    except OSError:
        return False


def _wait_for_tidying(server: _socket.socket) -> None:
    server.settimeout(TIDYING_S)
    try:
        server.recv(1)
    except (OSError, KeyboardInterrupt):
        return


def main(address: str, *given: str) -> None:
    arguments = list(given)
    server = _socket.socket(_socket.AF_UNIX)
    try:
        if not (_can_be_forked(arguments) and _hand_over(server, address, arguments)):
            os.execv(sys.executable, [sys.executable, *arguments])
        status = server.recv(1)
    except KeyboardInterrupt:  # the fork has got it too, and reports it
        _wait_for_tidying(server)
        sys.exit(130)
    sys.exit(status[0] if status else KILLED)


if __name__ == "__main__":
    main(*sys.argv[1:])
