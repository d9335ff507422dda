"""What a parent loads, and what its forks then run."""
from __future__ import annotations

import os
import signal
import socket
import sys
from functools import partial
from importlib import import_module
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import Any, Callable

from . import TASK, Unshareable, is_within

# With this module beside it, a script has two parents of its own making. lib/programs/python has one.
HOOKS = 'skerry_parents'


class Role:
    """Loads nothing, and runs any command."""

    # Modules in this folder are not the user's.
    own_folder = '/nowhere'

    def load(self, handover: Any) -> Any:
        """The first parent's result is handed to the second."""

    def prepared(self, command: list[str], partner: socket.socket) -> Callable[[], None]:
        partner.close()
        return partial(execute, command)


def execute(command: list[str]) -> None:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if os.path.isabs(command[0]) and os.access(command[0], os.X_OK):
        try:
            os.execv(command[0], command)
        except OSError:
            pass
    os.execv('/bin/sh', ['sh', '-c', 'exec "$@"', 'sandbox', *command])


class Script(Role):
    """Loads a Python script's libraries, and runs the script as Python would."""

    def __init__(self, script: str, built_in: set[str]) -> None:
        self.path = os.path.abspath(script)
        self.folder = os.path.dirname(os.path.realpath(script))
        from .libraries import preload
        self.preload = preload
        ours = set(sys.modules) - built_in - set(sys.builtin_module_names)
        if any(name.partition('.')[0] in ours for folder in (self.folder, TASK) for name in modules_in(folder)):
            raise Unshareable('A file of the task has the name of a module that is loaded.')
        sys.path[0], sys.argv = self.folder, [script]
        self.main = sys.modules['__main__'] = ModuleType('__main__')
        vars(self.main).update(__file__=self.path, __cached__=None, __builtins__=sys.modules['builtins'],
                               __loader__=SourceFileLoader('__main__', self.path), __annotations__={})

    def load(self, handover: Any) -> Any:
        self.preload(self.path, set())
        # The first use of the compiler is slow.
        compile('', '', 'exec')
        others = [module for module in list(sys.modules.values()) if type(module) is ModuleType and module is not self.main]
        if any(is_within(vars(module).get('__file__'), TASK) for module in others):
            raise Unshareable('A library has imported a file of the task.')

    def prepared(self, command: list[str], partner: socket.socket) -> Callable[[], None]:
        partner.close()
        sys.argv[1:] = command[2:]
        return self.run

    def run(self) -> None:
        try:
            with open(self.path, 'rb') as file:
                source = file.read()
            exec(compile(source, self.path, 'exec', dont_inherit=True), vars(self.main))
        except Exception as error:
            # The first frame is ours.
            error.__traceback__ = error.__traceback__.tb_next
            sys.excepthook(type(error), error, error.__traceback__)
            sys.exit(1)


def modules_in(folder: str) -> list[str]:
    return [name for name in os.listdir(folder)
            if name.endswith(('.py', '.so')) or os.path.exists(os.path.join(folder, name, '__init__.py'))]


class Hooked(Script):
    def __init__(self, script: str, built_in: set[str], name: str, depth: str) -> None:
        super().__init__(script, built_in)
        self.own_folder = self.folder
        self.hooks = getattr(import_module(HOOKS), name)(self.preload, depth)

    def load(self, handover: Any) -> Any:
        return self.hooks.load(handover)

    def prepared(self, command: list[str], partner: socket.socket) -> Callable[[], None]:
        return partial(self.hooks.run, command[2:], partner)


def for_script(script: str | None, depth: str, built_in: set[str]) -> list[Callable[[], Role]]:
    if script is None:
        return [Role]
    if not os.path.exists(os.path.join(os.path.dirname(script), HOOKS + '.py')):
        return [partial(Script, script, built_in)]
    return [partial(Hooked, script, built_in, name, depth) for name in ('First', 'Second')]
