"""A process that does a slow start once, and then forks into each cell."""
from __future__ import annotations

import gc
import json
import os
import resource
import select
import signal
import socket
import sys
from typing import Any, Callable

from . import kernel
from .renewal import Renewal
from .roles import Role
from .state import put_clocks_forward, state_digest

# More than the kernel lets one message hold.
MOST_BYTES = 1 << 18
MOST_DESCRIPTORS = 5


def send(line: socket.socket, message: dict, descriptors: list[int] | None = None) -> None:
    socket.send_fds(line, [json.dumps(message).encode()], descriptors or [])


def receive(line: socket.socket) -> tuple[dict | None, list[int]]:
    message, descriptors, _, _ = socket.recv_fds(line, MOST_BYTES, MOST_DESCRIPTORS)
    return json.loads(message) if message else None, descriptors


def serve(line: socket.socket, orders: dict, make_role: Callable[[], Role], handover: Any) -> Callable[[], None]:
    """Returns only in a fork that has entered its cell, with what that is to run."""
    try:
        # This one is needed to enter a cell. The filter leaves it no other use.
        kernel.keep_capabilities(kernel.CAP_SYS_ADMIN)
        kernel.install_filter(bytes.fromhex(orders['filter']))
        if orders['isTwin']:
            put_clocks_forward()
        role = make_role()
        renewal = Renewal()
        handover = role.load(handover)
        renewal.examine()
        state = state_digest(renewal, role.own_folder) if orders['depth'] == 'evaluator' else ''
        send(line, {'state': state, 'generators': renewal.generator_digests(), 'handover': handover})
        renewal.settle(receive(line)[0]['seeded'])
        # What is buffered would be printed by every fork.
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        kernel.call('fflush', None)
        # A collection would touch, and so copy, every page of a fork.
        gc.freeze()
        order, descriptors = fork_for_each(line, signal.signal(signal.SIGCHLD, signal.SIG_DFL))
    except BaseException as error:
        try:
            send(line, {'refusal': repr(error)})
        finally:
            os._exit(1)
    try:
        partner = enter(order, descriptors, orders['processes'])
        renewal.renew()
    except BaseException:
        os._exit(1)
    # Without this word, the status is not the evaluation's.
    for status in descriptors[4:]:
        os.write(status, b'+')
        os.close(status)
    return role.prepared(order['command'], partner)


def open_input() -> None:
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.close(nothing)


def fork_for_each(line: socket.socket, on_child: Any) -> tuple[dict, list[int]]:
    """Tells each cell how its fork ended. Returns in the forks."""
    events = select.poll()
    events.register(line, select.POLLIN)
    # By a handle on each fork: its number, and where its status goes.
    forks: dict[int, tuple[int, list[int]]] = {}
    while True:
        for ready, _ in events.poll():
            if ready in forks:
                events.unregister(ready)
                os.close(ready)
                report(*forks.pop(ready))
                continue
            order, descriptors = receive(line)
            if order is None:
                os._exit(0)
            try:
                kernel.call('setns', descriptors[0], kernel.NEW_PIDS)
                pid = os.fork()
            except OSError:
                # The cell has been killed already, or the machine is full.
                close(descriptors)
                continue
            if pid == 0:
                line.close()
                close([each for handle, (_, status) in forks.items() for each in (handle, *status)])
                signal.signal(signal.SIGCHLD, on_child or signal.SIG_DFL)
                return order, descriptors
            close(descriptors[:4])
            handle = kernel.handle_of(pid)
            forks[handle] = (pid, descriptors[4:])
            events.register(handle, select.POLLIN)


def close(descriptors: list[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def report(pid: int, listeners: list[int]) -> None:
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    for listener in listeners:
        try:
            with socket.socket(fileno=listener) as cell:
                cell.send(b'%d\n' % (code if code >= 0 else 128 - code), socket.MSG_NOSIGNAL)
        except OSError:
            pass


def enter(order: dict, descriptors: list[int], processes: int | None) -> socket.socket:
    """Gives the line to the other parent's fork."""
    cell, stdout, stderr, partner = descriptors[:4]
    kernel.call('setns', cell, order['namespaces'])
    kernel.keep_capabilities(0)
    # A signal to the process group would reach the parent and the neighbours.
    os.setsid()
    if processes:
        limits = resource.getrlimit(resource.RLIMIT_NPROC)
        resource.setrlimit(resource.RLIMIT_NPROC, [min(processes, limit) for limit in limits])
    open_input()
    os.dup2(stdout, 1)
    os.dup2(stderr, 2)
    close([cell, stdout, stderr])
    os.set_inheritable(partner, False)
    return socket.socket(fileno=partner)
