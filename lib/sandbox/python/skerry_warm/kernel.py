"""The system calls that Python lacks."""
from __future__ import annotations

import ctypes
import os
import struct

NEW_MOUNTS, NEW_IPC, NEW_USERS, NEW_PIDS, NEW_NETWORK = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
READ_ONLY, NO_SUID, NO_DEVICES, NO_EXEC, REMOUNT, BIND, RECURSIVE = 1, 2, 4, 8, 1 << 5, 1 << 12, 1 << 14
SEALED = READ_ONLY | NO_SUID | NO_DEVICES | NO_EXEC
CAP_SYS_ADMIN = 1 << 21

CLONE = {'x86_64': 56, 'aarch64': 220}[os.uname().machine]
PIDFD_OPEN = 434
SIGCHLD = 17
SET_SECCOMP, FILTER_MODE = 22, 2
CAPABILITY_VERSION = 0x20080522

# It keeps the interpreter's lock, which a clone must have.
libc = ctypes.PyDLL(None, use_errno=True)
# Looked up once, and not in every fork.
FUNCTIONS = {name: libc[name] for name in ('syscall', 'mount', 'unshare', 'setns', 'capset', 'prctl', 'fflush')}


def call(name: str, *arguments: int | bytes | None) -> int:
    result = FUNCTIONS[name](*[ctypes.c_long(each) if isinstance(each, int) else each for each in arguments])
    if result < 0:
        raise OSError(ctypes.get_errno(), '%s: %s' % (name, os.strerror(ctypes.get_errno())))
    return result


def clone(namespaces: int) -> int:
    """A fork into new namespaces. It runs no fork handlers, so it suits only a process with one thread and our own code."""
    return call('syscall', CLONE, namespaces | SIGCHLD, 0, 0, 0, 0)


def handle_of(pid: int) -> int:
    """A descriptor that names the process's namespaces, and is ready once the process has ended."""
    return call('syscall', PIDFD_OPEN, pid, 0)


def mount(source: str, target: str, kind: str, flags: int, options: str = '') -> None:
    call('mount', os.fsencode(source), os.fsencode(target), kind.encode(), flags, options.encode())


def become_owner(proc: int, namespaces: int = 0) -> None:
    """Enters a new user namespace as the same user. `proc` is a writable /proc."""
    uid, gid = os.getuid(), os.getgid()
    call('unshare', NEW_USERS | namespaces)
    for name, text in (('setgroups', 'deny'), ('uid_map', '%d %d 1' % (uid, uid)), ('gid_map', '%d %d 1' % (gid, gid))):
        file = os.open('self/' + name, os.O_WRONLY, dir_fd=proc)
        os.write(file, text.encode())
        os.close(file)


def keep_capabilities(capabilities: int) -> None:
    header = ctypes.create_string_buffer(struct.pack('II', CAPABILITY_VERSION, 0))
    call('capset', header, struct.pack('6I', capabilities, capabilities, 0, 0, 0, 0))


def install_filter(program: bytes) -> None:
    instructions = ctypes.create_string_buffer(program)
    call('prctl', SET_SECCOMP, FILTER_MODE, struct.pack('HP', len(program) // 8, ctypes.addressof(instructions)), 0, 0)
