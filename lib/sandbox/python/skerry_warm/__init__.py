"""Evaluations as forks of a process that has done their slow start.

The keeper runs none of the task's code, and makes a cell for each evaluation: new namespaces, folders and a first process.
A parent does the slow start and never sees a candidate. Each of its forks enters one cell, and gives up all rights.
"""

TASK = '/task'
SCRATCH = (TASK, '/tmp', '/dev/shm')


def is_within(path: object, *folders: str) -> bool:
    return isinstance(path, str) and (path + '/').startswith(tuple(folder + '/' for folder in folders))


class Unshareable(Exception):
    """Forks of this parent would differ from new processes."""
