"""Landlock, by which a process gives up rights for good, for itself and for all that it starts."""
from __future__ import annotations

import ctypes
import os
import struct

from . import TASK

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
WRITE_FILE, READ_FILE, READ_DIR, REFER, TRUNCATE = 1 << 1, 1 << 2, 1 << 3, 1 << 13, 1 << 14
# Reading, writing, and the making and removing of every kind of file. Executing stays free.
FIRST_RIGHTS = (1 << 13) - 2
SIGNALS_AND_ABSTRACT_SOCKETS = 3

libc = ctypes.CDLL(None, use_errno=True)


def system_call(*arguments: int | bytes | None) -> int:
    result = libc.syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def version() -> int:
    try:
        return system_call(CREATE_RULESET, None, 0, 1)
    except OSError:
        raise RuntimeError(
            'This kernel has no Landlock, which keeps a candidate from the files of an OpenEvolve evaluator. Use Linux '
            '5.13 or later with "landlock" in its lsm= list, or give the task a skerry.yaml.') from None


def confine(scratch: str, hidden: list[str]) -> None:
    """Only `scratch` can be written, and the task's `hidden` files cannot be read. Nor can /proc reach other processes."""
    abi = version()
    rights = FIRST_RIGHTS | (REFER if abi >= 2 else 0) | (TRUNCATE if abi >= 3 else 0)
    ruleset = system_call(CREATE_RULESET, struct.pack('QQQ', rights, 0, SIGNALS_AND_ABSTRACT_SOCKETS * (abi >= 6)), 24, 0)
    rules = {entry.path: READ_FILE for folder in ('/', TASK) for entry in os.scandir(folder)
             if entry.path != TASK and entry.path not in hidden and not entry.is_symlink()}
    rules.update({'/': READ_DIR, '/dev/null': WRITE_FILE, '/dev/shm': rights, scratch: rights})
    for path, allowed in rules.items():
        handle = os.open(path, os.O_PATH)
        system_call(ADD_RULE, ruleset, 1, struct.pack('=Qi', allowed, handle), 0)
        os.close(handle)
    system_call(RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
