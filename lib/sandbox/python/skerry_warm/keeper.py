"""Starts the parents, and then a cell for each evaluation that Skerry asks for."""
from __future__ import annotations

import json
import os
import select
import signal
import socket
import struct
import sys
from typing import Callable, NoReturn

from . import kernel, parent, roles
from .cell import Cells

# The descriptor of our line to Skerry.
SKERRY = 6


def keep(built_in: set[str]) -> Callable[[], None]:
    """Returns only in a parent's fork, with what that is to run."""
    orders = receive()
    proc = take_over_mounts()
    lines: list[socket.socket] = []
    reports: list[dict] = []
    for make_role in roles.for_script(orders['script'], orders['depth'], built_in):
        near, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
        if os.fork() == 0:
            os.close(proc)
            os.close(SKERRY)
            for line in (near, *lines):
                line.close()
            return parent.serve(far, orders, make_role, reports[0]['handover'] if reports else None)
        far.close()
        report = parent.receive(near)[0] or {'refusal': 'The parent has ended.'}
        if 'refusal' not in report:
            lines.append(near)
            reports.append(report)
        elif not reports:
            sys.exit(report['refusal'])
    send({'pid': os.getpid(), 'state': reports[0]['state'], 'generators': [each for report in reports for each in report['generators']]})
    verdict = receive()
    for line in lines:
        parent.send(line, verdict)
    cells = Cells(orders, proc, lines)
    with socket.socket(socket.AF_UNIX) as door:
        door.bind(orders['door'])
        door.listen(socket.SOMAXCONN)
        send({})
        serve(door, cells, lines)


def receive() -> dict:
    line = b''
    while not line.endswith(b'\n'):
        line += os.read(SKERRY, 1 << 16) or sys.exit()
    return json.loads(line)


def send(message: dict) -> None:
    with open(SKERRY, 'w', closefd=False) as line:
        print(json.dumps(message), file=line)


def take_over_mounts() -> int:
    """In a user namespace of our own we may add mounts, while the kernel locks bubblewrap's. Gives a writable /proc."""
    before = os.open('/proc', os.O_PATH)
    kernel.become_owner(before, kernel.NEW_MOUNTS)
    os.close(before)
    proc = os.open('/proc', os.O_PATH)
    kernel.mount('/proc', '/proc', '', kernel.BIND | kernel.RECURSIVE)
    kernel.mount('/proc', '/proc', '', kernel.REMOUNT | kernel.BIND | kernel.SEALED)
    return proc


def accept(door: socket.socket) -> socket.socket:
    """Only a process outside the sandbox has no number in it."""
    connection = door.accept()[0]
    if struct.unpack('3i', connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0] != 0:
        sys.exit('A process inside the sandbox asked for a cell.')
    return connection


def serve(door: socket.socket, cells: Cells, lines: list[socket.socket]) -> NoReturn:
    """A cell is killed when Skerry hangs up on it. We hang up in turn once all its processes have gone."""
    events = select.poll()
    events.register(door, select.POLLIN)
    for line in lines:
        events.register(line, select.POLLRDHUP)
    # By the descriptor that is waited for: a cell's first process, and its line to Skerry.
    known: dict[int, tuple[int, socket.socket]] = {}
    while True:
        for descriptor, _ in events.poll():
            if descriptor == door.fileno():
                control, stdout = accept(door), accept(door)
                with stdout:
                    known[control.fileno()] = (cells.open(control, stdout), control)
                events.register(control, select.POLLRDHUP)
                continue
            if descriptor not in known:
                sys.exit('A parent has ended.')
            pid, control = known.pop(descriptor)
            events.unregister(descriptor)
            if descriptor == control.fileno():
                os.kill(pid, signal.SIGKILL)
                ending = kernel.handle_of(pid)
                known[ending] = (pid, control)
                events.register(ending, select.POLLIN)
            else:
                os.waitpid(pid, 0)
                os.close(descriptor)
                control.close()
