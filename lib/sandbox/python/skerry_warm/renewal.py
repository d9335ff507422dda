"""Makes new, in each fork, what would be new in a new process. What cannot be made new is refused."""
from __future__ import annotations

import fcntl
import gc
import hashlib
import os
import pickle
import signal
import stat
import sys
from typing import Any

from . import SCRATCH, Unshareable, is_within
from .folders import entries_of

# Where a Mersenne Twister stands before its first number, after a seed of either kind.
UNUSED = (623, 624)
# Arrow's allocator, which pandas loads, sees to its own forks.
FORK_SAFE_THREADS = ('jemalloc_bg_thd',)
TIMERS = (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF)


def descriptors() -> dict[int, tuple[int, int]]:
    found = {}
    for descriptor in map(int, os.listdir('/proc/self/fd')):
        try:
            found[descriptor] = os.fstat(descriptor)[1:3]
        except OSError:
            pass
    return found


def global_generators() -> list:
    numpy = getattr(sys.modules.get('numpy.random.mtrand'), '_rand', None)
    found = [getattr(sys.modules.get('random'), '_inst', None), numpy, getattr(numpy, '_bit_generator', None),
             getattr(sys.modules.get('torch'), 'default_generator', None)]
    return [each for each in found if each is not None]


def generators() -> list:
    """Libraries keep some of their own."""
    random, numpy = sys.modules.get('random'), sys.modules.get('numpy.random')
    kinds = (*([random.Random] if random else []), *([numpy.BitGenerator] if numpy else []))
    found = [each for each in gc.get_objects() if issubclass(type(each), kinds)
             and not (random and isinstance(each, random.SystemRandom))]
    return found + [each for each in global_generators() if hasattr(each, 'initial_seed')]


def state_of(generator: Any) -> Any:
    if hasattr(generator, 'initial_seed'):
        return generator.get_state().tolist()
    return generator.getstate() if hasattr(generator, 'getstate') else generator.state


def digest_of(generator: Any) -> str:
    return hashlib.sha256(pickle.dumps(state_of(generator))).hexdigest()[:16]


def has_drawn(generator: Any) -> bool:
    state = state_of(generator)
    if hasattr(generator, 'initial_seed'):
        return state != state_of(type(generator)().manual_seed(generator.initial_seed()))
    if isinstance(state, tuple):
        return state[1][-1] not in UNUSED
    return state['state'].get('pos') not in UNUSED


def reseed(generator: Any) -> None:
    if hasattr(generator, 'seed'):
        generator.seed()
    elif type(generator).__name__ == 'MT19937':
        # Far quicker than a seed, which is stretched to this length.
        key = sys.modules['numpy'].frombuffer(os.urandom(624 * 4), 'uint32')
        generator.state = {'bit_generator': 'MT19937', 'state': {'key': key.tolist(), 'pos': 624}}
    else:
        generator.state = type(generator)().state


class Renewal:
    """Made before the slow start."""

    def __init__(self) -> None:
        self.given = descriptors()
        self.given_files = self.files()

    @staticmethod
    def files() -> dict[str, tuple]:
        return {path: (stats.st_mode, stats.st_size, stats.st_mtime_ns)
                for folder in SCRATCH for path, stats, is_mount in entries_of(folder) if not is_mount}

    def examine(self) -> None:
        for thread in os.listdir('/proc/self/task'):
            with open('/proc/self/task/%s/comm' % thread) as name:
                if int(thread) != os.getpid() and name.read().strip() not in FORK_SAFE_THREADS:
                    raise Unshareable('A thread is running.')
        # Only the keeper, its parents and the sandbox's first process may be there.
        for pid in filter(str.isdigit, os.listdir('/proc')):
            with open('/proc/%s/stat' % pid) as file:
                owner = int(file.read().rpartition(')')[2].split()[1])
            if int(pid) > os.getppid() and owner != os.getppid():
                raise Unshareable('A process is running.')
        if any(signal.getitimer(timer)[0] for timer in TIMERS):
            raise Unshareable('A timer is running.')
        with open('/proc/self/maps') as file:
            for _, rights, _, _, _, *path in map(str.split, file):
                is_system_file = len(path) == 1 and os.path.isfile(path[0]) and os.statvfs(path[0]).f_flag & os.ST_RDONLY
                if rights.endswith('s') and not is_system_file:
                    raise Unshareable('Memory is mapped as shared.')
        if any(stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) for mode, _, _ in self.files().values()):
            raise Unshareable('A pipe or a socket was made.')
        now = descriptors()
        if any(now.get(descriptor) != file for descriptor, file in self.given.items()):
            raise Unshareable('A stream was redirected.')
        self.open_files = [self.way_to_reopen(descriptor) for descriptor in now if descriptor not in self.given]
        self.folder = os.getcwd()
        # It tells a fork by its number, which is the same in every cell.
        if 'tempfile' in sys.modules:
            sys.modules['tempfile']._name_sequence = None
        # These remember what the parent's folders held.
        for path in [path for path in sys.path_importer_cache if is_within(path, SCRATCH[0])]:
            del sys.path_importer_cache[path]
        self.generators = [(generator, digest_of(generator)) for generator in generators()]
        # A few numbers from an unseeded generator might agree by chance, but its state would not.
        self.drawn = [digest_of(each) for each in global_generators() if not hasattr(each, '_bit_generator') and has_drawn(each)]

    @staticmethod
    def way_to_reopen(descriptor: int) -> tuple[int, str, int, int, bool]:
        path, stats = os.readlink('/proc/self/fd/%d' % descriptor), os.fstat(descriptor)
        is_plain = stat.S_ISREG(stats.st_mode) or path in ('/dev/null', '/dev/urandom')
        with open('/proc/self/fdinfo/%d' % descriptor) as info:
            is_locked = 'lock:' in info.read()
        if not is_plain or is_locked or is_within(path, '/proc') or stats.st_nlink != 1 or not os.path.exists(path):
            raise Unshareable('%s is open.' % path)
        flags = fcntl.fcntl(descriptor, fcntl.F_GETFL)
        return descriptor, path, flags, os.lseek(descriptor, 0, os.SEEK_CUR), os.get_inheritable(descriptor)

    def generator_digests(self) -> list[str]:
        return [digest for _, digest in self.generators]

    def settle(self, seeded: list[str]) -> None:
        """A generator was seeded if another start left it in the same state."""
        shared = getattr(sys.modules.get('random'), '_inst', None)
        # Python reseeds its own in every fork.
        self.kept = [(each, each.getstate()) for each, digest in self.generators if each is shared and digest in seeded]
        self.unseeded = [each for each, digest in self.generators if each is not shared and digest not in seeded]

    def renew(self) -> None:
        os.chdir(self.folder)
        for descriptor, path, flags, offset, is_inheritable in self.open_files:
            file = os.open(path, flags)
            os.lseek(file, offset, os.SEEK_SET)
            os.dup2(file, descriptor, is_inheritable)
            os.close(file)
        for generator, state in self.kept:
            generator.setstate(state)
        for generator in self.unseeded:
            reseed(generator)
