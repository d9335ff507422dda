"""The place of one evaluation. Its first process makes it, and stays so that its death kills all the others."""
from __future__ import annotations

import fcntl
import json
import os
import signal
import socket
import struct
import sys

from . import SCRATCH, TASK, kernel, parent
from .folders import Original

SET_INTERFACE_FLAGS = 0x8914
LOOPBACK_UP = struct.pack('16sH22x', b'lo', 0x49)


class Cells:
    def __init__(self, orders: dict, proc: int, parents: list[socket.socket]) -> None:
        self.proc, self.parents, self.filter = proc, parents, bytes.fromhex(orders['cellFilter'])
        self.namespaces = kernel.NEW_MOUNTS | kernel.NEW_IPC | (0 if orders['network'] else kernel.NEW_NETWORK)
        self.originals = [Original(folder, orders['isOverlay'] and folder == TASK) for folder in SCRATCH]
        # From inside its namespace, a first process gets only those signals that it handles.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.umask(0)

    def open(self, control: socket.socket, stdout: socket.socket) -> int:
        pid = kernel.clone(kernel.NEW_PIDS | self.namespaces)
        if pid == 0:
            try:
                self.live(control, stdout)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                control.shutdown(socket.SHUT_WR)
                os._exit(1)
        return pid

    def live(self, control: socket.socket, stdout: socket.socket) -> None:
        close_all_but([2, self.proc, *(line.fileno() for line in (control, stdout, *self.parents))])
        words = control.makefile('rb')
        request = json.loads(words.readline())
        self.furnish(request)
        # From here on, a parent has rights over this process.
        kernel.install_filter(self.filter)
        # The kernel counts processes by user namespace. This one owns no other, so rights in it are worth nothing.
        kernel.become_owner(self.proc)
        errors, stderr = os.pipe()
        control.sendall(b'%s %d\n' % (os.readlink(b'self', dir_fd=self.proc), errors))
        if not words.readline():
            return
        status, tell = socket.socketpair(type=socket.SOCK_SEQPACKET)
        shared = [kernel.handle_of(1), stdout.fileno(), stderr]
        order = {'command': request['command'], 'namespaces': kernel.NEW_USERS | self.namespaces}
        partners = socket.socketpair(type=socket.SOCK_SEQPACKET)
        for line, end in zip(self.parents, partners):
            parent.send(line, order, [*shared, end.fileno(), *([tell.fileno()] if line is self.parents[0] else [])])
        close_all_but([control.fileno(), status.fileno()])
        # Orphans are reaped by the kernel.
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        code = status.recv(16) == b'+' and status.recv(16)
        if code:
            control.sendall(code)
            words.readline()

    def furnish(self, request: dict) -> None:
        for original in self.originals:
            original.replace(request['scratchBytes'], request['files'] if original.folder == TASK else [])
        kernel.mount('devpts', '/dev/pts', 'devpts', kernel.NO_SUID | kernel.NO_EXEC, 'newinstance,ptmxmode=0666,mode=620')
        kernel.mount('proc', '/proc', 'proc', kernel.SEALED)
        if self.namespaces & kernel.NEW_NETWORK:
            with socket.socket() as network:
                fcntl.ioctl(network, SET_INTERFACE_FLAGS, LOOPBACK_UP)


def close_all_but(kept: list[int]) -> None:
    for descriptor in map(int, os.listdir('/proc/self/fd')):
        if descriptor not in kept:
            os.closerange(descriptor, descriptor + 1)
