"""A digest of what loading an evaluator has left. Forks may share that only if a second start leaves the same.

So one test finds random numbers, clock readings and temporary names, however they were obtained.
"""
from __future__ import annotations

import gc
import hashlib
import os
import stat
import sys
import time
from types import CodeType, FunctionType, ModuleType
from typing import Any, Iterator

from . import TASK, Unshareable, is_within
from .renewal import Renewal, global_generators

CLOCKS = ('time', 'monotonic', 'perf_counter', 'process_time', 'thread_time')
# Over a day, and no round number, so that a reading differs however it is rounded.
CLOCK_SHIFT = 100_003
ATOMS = {type(None), bool, int, float, complex, str}
# With one of these, a function can read a variable without naming it.
INDIRECT = {'globals', 'eval', 'exec'}


def put_clocks_forward() -> None:
    for name in CLOCKS:
        for suffix, unit in (('', 1), ('_ns', 10 ** 9)):
            setattr(time, name + suffix, lambda read=getattr(time, name + suffix), unit=unit: read() + CLOCK_SHIFT * unit)


def state_digest(renewal: Renewal, own_folder: str) -> str:
    """Taken in a fork, since looking at an object may change it."""
    answer, tell = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            modules = [module for _, module in sorted(sys.modules.items())
                       if is_of_task(module) and not is_within(module.__file__, own_folder)]
            state = [modules, dict(os.environ), renewal.folder, renewal.drawn, list(changed_files(renewal))]
            os.write(tell, Digester(modules).digest(state).hex().encode())
        finally:
            os._exit(0)
    os.close(tell)
    with open(answer) as file:
        digest = file.read()
    os.waitpid(pid, 0)
    if not digest:
        raise Unshareable('What was loaded cannot be compared.')
    return digest


def changed_files(renewal: Renewal) -> Iterator[tuple[str, bytes]]:
    """Libraries keep their caches in hidden folders, and Python its bytecode in folders of its own."""
    for path, stats in renewal.files().items():
        is_cache = '/.' in os.path.dirname(path) or '/__pycache__/' in path
        if stat.S_ISREG(stats[0]) and stats != renewal.given_files.get(path) and not is_cache:
            with open(path, 'rb') as file:
                yield path, hashlib.sha256(file.read()).digest()


def is_of_task(module: Any) -> bool:
    return type(module) is ModuleType and is_within(vars(module).get('__file__'), TASK)


def functions_in(code: CodeType | None) -> Iterator[CodeType]:
    for inner in getattr(code, 'co_consts', ()):
        if isinstance(inner, CodeType):
            yield inner
            yield from functions_in(inner)


class Digester:
    def __init__(self, modules: list[ModuleType]) -> None:
        self.functions = {module: list(functions_in(module.__loader__.get_code(module.__name__))) for module in modules}
        self.spaces = {id(vars(module)) for module in sys.modules.values() if isinstance(module, ModuleType)}

    def variables(self, module: ModuleType) -> list:
        """Leaves out a number that no function reads, such as the time at which loading began."""
        import dis
        read = {step.argval for code in self.functions.get(module, ()) for step in dis.get_instructions(code)
                if step.opname in ('LOAD_GLOBAL', 'LOAD_NAME')}
        is_known = module in self.functions and not read & INDIRECT
        read.update(name for other, codes in self.functions.items() if other is not module for code in codes for name in code.co_names)
        return [(name, value) for name, value in vars(module).items() if not name.startswith('__')
                and not (is_known and type(value) in (int, float) and name not in read)]

    def digest(self, root: Any, outer: Any = ()) -> bytes:
        digest, ahead = hashlib.sha256(), [root]
        # The values are held, so that no id is used twice.
        seen = {id(each): each for each in (*global_generators(), *outer)}
        while ahead:
            value = ahead.pop()
            kind = type(value)
            if kind in ATOMS:
                digest.update(ascii(hex(value) if kind is int else value).encode() + b',')
            elif kind is bytes:
                digest.update(value)
            elif kind is tuple or id(value) not in seen:
                seen[id(value)] = value
                if kind in (set, frozenset):
                    parts = sorted(self.digest(each, (*outer, value)) for each in value)
                else:
                    parts = self.parts(value)
                digest.update(b'%a %d,' % (kind.__name__, len(parts)))
                ahead.extend(parts)
        return digest.digest()

    def parts(self, value: Any) -> list | tuple:
        kind = type(value)
        if kind in (list, tuple):
            return value
        if kind is dict:
            return [*value, *value.values()]
        if issubclass(kind, ModuleType):
            return self.variables(value) if is_of_task(value) else []
        if issubclass(kind, type):
            is_ours = value.__module__ not in sys.modules or is_of_task(sys.modules[value.__module__])
            return [value.__qualname__, *([dict(vars(value))] if is_ours else [])]
        if kind is FunctionType:
            space = {} if id(value.__globals__) in self.spaces else value.__globals__
            return [value.__qualname__, value.__defaults__, value.__kwdefaults__, value.__closure__, vars(value),
                    [each for name, each in space.items() if not name.startswith('__')]]
        # A pickled tensor holds its address.
        if hasattr(kind, 'detach') and hasattr(kind, 'numpy'):
            return [value.detach().to_dense().double().numpy()]
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:
            recipe = None
        if not isinstance(recipe, tuple):
            return [each for each in gc.get_referents(value) if id(each) not in self.spaces]
        return [*recipe[1:3], *(list(items or ()) for items in recipe[3:5])]
