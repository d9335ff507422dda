"""A process for the candidate that a warm parent has forked ahead. It serves once, and later ones are started anew."""
from __future__ import annotations

import json
import os
import resource
import socket

# Each fork has a limit on processes of its own.
LIMITS = [getattr(resource, name) for name in dir(resource) if name.startswith('RLIMIT_') and name != 'RLIMIT_NPROC']

line: socket.socket | None = None
# What the waiting process has, where a new one would inherit from the evaluator.
expected: dict = {}


def allowances() -> list:
    return [os.sched_getaffinity(0), os.nice(0), *map(resource.getrlimit, LIMITS)]


def expect() -> None:
    expected['allowances'] = allowances()


def expect_variables() -> dict:
    expected['variables'] = os.environ._data.copy()
    return dict(os.environ)


def offer(partner: socket.socket) -> None:
    global line
    line = partner


class Process:
    """What the evaluator's side needs of a `subprocess.Popen`."""

    def __init__(self, pid: int) -> None:
        self.pid = pid

    def poll(self) -> int | None:
        try:
            with open('/proc/%d/stat' % self.pid, 'rb') as file:
                return 1 if file.read().rpartition(b') ')[2].startswith(b'Z') else None
        except OSError:
            return 1


def claim(control: socket.socket, hidden: list[str], is_script: bool) -> Process | None:
    """Of the evaluator's threads and forks, only one can receive the process's number."""
    if line is None or expected != {'allowances': allowances(), 'variables': os.environ._data}:
        return None
    try:
        line.settimeout(None)
        pid = line.recv(16)
        if not pid:
            return None
        socket.send_fds(line, [json.dumps([hidden, is_script]).encode()], [control.fileno(), 0, 1 if is_script else 2, 2])
    except OSError:
        return None
    return Process(int(pid))


def wait(partner: socket.socket) -> tuple[int, list[str], bool]:
    """Takes the evaluator's streams, as its child would have them."""
    # This one leads to Skerry, which reads the score there.
    os.dup2(2, 1)
    with partner:
        try:
            partner.send(b'%d' % os.getpid())
            partner.shutdown(socket.SHUT_WR)
            message, (control, *streams), _, _ = socket.recv_fds(partner, 1 << 12, 4)
        except (OSError, ValueError):
            os._exit(0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    return (control, *json.loads(message))
