"""The evaluator's side. All that arrives here is the candidate's word, and is read as data."""
from __future__ import annotations

import abc
import builtins
import inspect
import itertools
import json
import os
import pickle
import socket
import subprocess
import sys
import threading
import traceback
import types
import zlib
from importlib import import_module
from typing import Any, Callable

from . import EVALUATOR, EVALUATOR_MODULE, JOURNAL, START, TASK, precedent, warm_host
from .interception import is_library
from .peer import OPERATIONS, Channel, Peer, Proxy, shared_class
from .values import Reader, Writer

# Each of these leads to the evaluator's variables or memory.
INTERNALS = (types.FrameType, types.TracebackType, types.CodeType, types.CellType)
CODE = ('.py', '.pyc', '.pth', '.so')
PICKLES = ('.pkl', '.pickle', '.joblib', '.pt')
SPARSE_FORMATS = ('coo', 'csr', 'csc', 'lil', 'dok', 'dia', 'bsr')

SEEDS: dict[str, Callable[[Any], int]] = {
    'random': lambda module: hash(module.getstate()[1]) % 2 ** 32,
    'numpy.random': lambda module: zlib.crc32(*module.get_state()[1:3]),
}

noted: set[str] = set()


def note(event: str, error: BaseException | None = None) -> None:
    if event not in noted:
        noted.add(event)
        with open(JOURNAL, 'a') as journal:
            lines = traceback.format_exception_only(type(error), error) if error else []
            journal.write(json.dumps([event, ''.join(lines)[-1500:]]) + '\n')


class ProgramTraceback(Exception):
    """Where in the program the exception below was raised."""


def is_installed(kind: Any) -> bool:
    module = sys.modules.get(getattr(kind, '__module__', None) or '')
    return module is not None and module.__name__ != '__main__' and (
        module.__name__ in sys.builtin_module_names or is_library(getattr(module, '__file__', None) or ''))


class ProgramClass(abc.ABCMeta):
    """The type of what stands for a class of the program's."""

    def __call__(cls, /, *arguments: Any, **named: Any) -> Any:
        return cls._peer.ask('call', cls, arguments, tuple(named.items()))

    def __getattribute__(cls, name: str) -> Any:
        return super().__getattribute__(name) if name.startswith('_') else cls._peer.ask('getattr', cls, name)

    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, Proxy) and cls._peer.ask('isinstance', value, cls)

    __subclasscheck__ = type.__subclasscheck__

    def __iter__(cls) -> Any:
        return cls._peer.ask('iter', cls)


def class_like(peer: Peer, names: list) -> type:
    base = shared_class(names)
    bases = (base,) if type(base) in (type, abc.ABCMeta) else ()
    # The class's own abstract methods are checked where it is really made.
    return type.__new__(ProgramClass, names[0][1], bases, {'_peer': peer, '__module__': names[0][0]})


class StandIn(Peer):
    def __init__(self, is_script: bool) -> None:
        super().__init__()
        self.pid = os.getpid()
        self.lines = itertools.count()
        # Each namespace that a program was loaded into, with the names that the two sides share there.
        self.spaces: list[tuple[dict, dict]] = []
        self.exported: list[set[str]] = []
        self.surroundings: dict[str, Any] = {}
        self.watched: set[str] = set()
        if 'numpy' in sys.modules:
            import_module('numpy.random')
        self.named_paths: set[str] = set()
        self.made_paths: set[str] = set()
        self.control, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
        hidden = [] if EVALUATOR_MODULE in precedent.IMPORTED else [EVALUATOR]
        is_script = is_script and sys.stdout is sys.__stdout__
        with far:
            self.process = warm_host.claim(far, hidden, is_script) or subprocess.Popen(
                [sys.executable, '-u', '-c', 'from skerry_apart.host import main; main()', json.dumps([far.fileno(), hidden, is_script])],
                pass_fds=[far.fileno()], stdout=None if is_script else 2, cwd='/', env={**os.environ, 'SKERRY_CANDIDATE': '1'})

    def connect(self, order: str, number: int, kind: int) -> socket.socket:
        near, far = socket.socketpair(type=kind)
        with far:
            socket.send_fds(self.control, [json.dumps([order, number]).encode()], [far.fileno()])
        near.settimeout(None)
        return near

    def channel(self) -> Channel:
        if self.pid != os.getpid():
            self.pid, self.local = os.getpid(), threading.local()
            self.control = self.connect('fork', 0, socket.SOCK_SEQPACKET)
        if not getattr(self.local, 'channel', None):
            self.local.number = next(self.lines)
            self.local.channel = Channel(self.connect('thread', self.local.number, socket.SOCK_STREAM))
        return self.local.channel

    def describe(self, value: Any, writer: Writer) -> list | None:
        """A library's objects are copied, since their methods can write files and run code."""
        package = str(type(value).__module__)
        if isinstance(value, INTERNALS) or package.lstrip('_').startswith(('ctypes', 'cffi')):
            raise AttributeError("the program cannot reach the evaluator's %s" % type(value).__name__)
        if isinstance(value, types.ModuleType):
            return ['module', value.__name__]
        has_state = 'random' in package or hasattr(type(value), '__next__') or inspect.ismethod(value)
        owner = getattr(value, '__self__', None) if inspect.isbuiltin(value) else None
        has_state = has_state or not (owner is None or inspect.ismodule(owner)) or hasattr(value, '__wrapped__')
        is_named = inspect.isroutine(value) or isinstance(value, type)
        if has_state or not is_installed(value if is_named else type(value)) or (callable(value) and package == 'functools'):
            return None
        try:
            data = pickle.dumps(value)
        except Exception:
            return None
        # The program cannot import the evaluator's own classes.
        return None if EVALUATOR_MODULE.encode() in data or b'__main__' in data else ['copy', data]

    def rebuild(self, tag: str, parts: list, reader: Reader) -> Any:
        if tag == 'function':
            return self.borrow(parts[0], lambda: self.function(*parts))
        if tag == 'class':
            return shared_class(parts[1][:1]) or self.borrow(parts[0], lambda: class_like(self, parts[1]))
        if tag == 'fields':
            kind, items = shared_class(parts[0][2][:1]), reader.items(parts[1])
            if kind is None:
                return self.resolve('object', parts[0], reader)
            value = object.__new__(kind)
            for field, item in zip(import_module('dataclasses').fields(kind), items):
                object.__setattr__(value, field.name, item)
            return value
        if tag == 'tensor':
            return import_module('torch').from_numpy(reader.read(parts[0]))
        if tag == 'frame':
            names, index, columns = reader.items(parts[1])
            frame = import_module('pandas').DataFrame(dict(enumerate(columns)), index=index).set_axis(names, axis=1)
            return frame.iloc[:, 0] if parts[0] == 1 else frame
        if tag == 'sparse' and parts[0] in SPARSE_FORMATS:
            data, rows, columns, shape = reader.items(parts[1])
            return import_module('scipy.sparse').coo_matrix((data, (rows, columns)), shape).asformat(parts[0])
        raise TypeError('the program sent a value of no known kind')

    def function(self, number: int, name: str, doc: str | None, parameters: list, is_async: bool, line: int) -> Callable:
        """A real function, for evaluators that inspect it or hand it to a pool."""
        def call(*arguments: Any, **named: Any) -> Any:
            return self.ask('call', function, arguments, tuple(named.items()))

        async def call_later(*arguments: Any, **named: Any) -> Any:
            return call(*arguments, **named)

        function = call_later if is_async else call
        # So inspect.getsource finds the program's own text.
        function.__code__ = function.__code__.replace(co_filename=self.spaces[-1][0].get('__file__') or '<program>', co_firstlineno=line)
        function.__name__ = function.__qualname__ = name
        function.__doc__, function.__module__ = doc, self.spaces[-1][0].get('__name__')
        function.__signature__ = inspect.Signature([
            inspect.Parameter(name, kind, default=default if has_default else inspect.Parameter.empty)
            for name, kind, has_default, default in parameters])
        return function

    def may_operate(self, name: str, other: Any) -> bool:
        """An answer that could say for itself that it equals the right one would always be right."""
        return isinstance(other, Proxy) or '__%s__' % name in precedent.DEFINED

    def changes(self) -> dict:
        """What the evaluator has changed since the last call. Its random state gives a seed, and is not itself shown."""
        changes: dict = {'names': []}
        for number, (space, shared) in enumerate(self.spaces):
            for name, value in list(shared.items()):
                if space.get(name, value) is not value:
                    shared[name] = space[name]
                    changes['names'].append((number, name, space[name]))
        now: dict = {'place': (os.getcwd(), sys.argv[:], sys.path[:], os.environ._data.copy())}
        for name, summary in SEEDS.items():
            if name in sys.modules:
                now[name] = summary(sys.modules[name])
                if name not in self.watched:
                    self.watch(name, now[name])
        changes.update({name: value for name, value in now.items() if self.surroundings.get(name) != value})
        if 'place' in changes:
            variables = {name: value for name, value in os.environ.items() if name not in ('HOME', 'TMPDIR')}
            changes['place'] = (*now['place'][:3], variables)
        self.surroundings = now
        return changes

    def watch(self, name: str, state: int) -> None:
        """The same seed, set again, leaves no trace in the state."""
        module = sys.modules[name]
        seed = module.seed

        def seed_both(*arguments: Any, **named: Any) -> None:
            self.surroundings.pop(name, None)
            seed(*arguments, **named)

        module.seed = seed_both
        self.watched.add(name)
        # A late import must not undo a seed that the program has set for itself.
        if self.surroundings:
            self.surroundings[name] = state

    def ask(self, operation: str, *arguments: Any) -> Any:
        if operation == 'contains' and '__contains__' not in precedent.DEFINED:
            return any(item == arguments[1] for item in arguments[0])
        if operation == 'call':
            self.name_paths([*arguments[1], *dict(arguments[2]).values()])
        writer = Writer(self)
        request = (operation, writer.items(arguments), Writer(self).write(self.changes()))
        try:
            kind, value, more, rebound, files = self.exchange(request)
        except (EOFError, ConnectionError):
            error = RuntimeError("the program's process ended before it answered")
            note('raised', error)
            raise error from None
        self.rebind(Reader(self).read(rebound))
        self.save(files)
        value = Reader(self).read(value)
        if kind == 'raise':
            # Only a script may end the process that runs it.
            if not isinstance(value, Exception) and not (operation == 'load' and arguments[1]['__name__'] == '__main__'):
                value = RuntimeError('the program raised %r' % (value,))
            if operation == 'call':
                note('raised', value)
            raise value from (ProgramTraceback('\n%s' % more) if more else None)
        if operation == 'call' and not isinstance(arguments[0], ProgramClass):
            note('returned')
        # Otherwise a program could change the question to suit its answer.
        if more and operation == 'call' and (value is None or getattr(arguments[0], '__name__', '') in precedent.IN_PLACE):
            self.take_changes(writer.seen, more)
        return value

    def exchange(self, request: tuple) -> list:
        channel = self.channel()
        try:
            channel.send('ask', *request)
            while True:
                message = channel.receive()
                if message[0] == 'print':
                    sys.stdout.write(str(message[1]))
                elif message[0] == 'ask':
                    channel.send(*self.answer(*message[1:]))
                else:
                    return message
        except BaseException:
            # Such as the evaluator's alarm. The late answer must not be taken for the next one.
            if self.local.channel is channel:
                self.local.channel = None
                channel.connection.shutdown(socket.SHUT_RDWR)
                self.control.send(json.dumps(['stop', self.local.number]).encode())
            raise

    def answer(self, operation: str, nodes: list) -> list:
        """The program may use what it was handed, through its public names."""
        try:
            reader = Reader(self)
            arguments = reader.items(nodes)
            if not any(id(each) in self.own for each in arguments[:2 if operation not in ('call', 'getattr', 'setattr') else 1]):
                raise TypeError('the program was not handed that object')
            name = arguments[1] if operation in ('getattr', 'setattr') else ''
            if name.startswith('_') and name != '__name__' and name not in precedent.READ:
                raise AttributeError("%s is private to the evaluator" % name)
            if operation == 'setattr' and name not in precedent.ASSIGNED:
                raise AttributeError("the program cannot set the evaluator's %s" % name)
            return ['return', Writer(self).write(OPERATIONS[operation](*arguments)), self.changes_to(reader.seen, arguments, nodes)]
        except Exception as error:
            return ['raise', Writer(self).write(error)]

    def rebind(self, changes: list) -> None:
        """The namespace may be the evaluator's own, so its names and the builtins give way only as they do to the starting program."""
        for number, name, *value in changes:
            space, shared = self.spaces[number]
            is_taken = (name in space or hasattr(builtins, name)) and name not in self.exported[number] and name not in precedent.OFFERED
            if name.startswith('__') or is_taken:
                continue
            self.exported[number].add(name)
            if value:
                space[name] = shared[name] = value[0]
            else:
                space.pop(name, None)
                shared[name] = self

    def name_paths(self, values: list) -> None:
        self.named_paths.update(os.fspath(each) for each in values
                                if isinstance(each, os.PathLike) or (isinstance(each, str) and len(each) < 256))

    def save(self, files: list) -> None:
        """Takes a file that the evaluator named to the program, or a new one in a named or the working folder."""
        for path, content in files:
            path = os.path.abspath(path)
            is_new = path in self.made_paths or not os.path.lexists(path)
            named = set(map(os.path.abspath, self.named_paths))
            is_named = path in named and (is_new or not path.startswith(TASK))
            is_beside = is_new and os.path.dirname(path) in {os.getcwd(), *named} and not path.endswith(PICKLES)
            if (is_named or is_beside) and not path.endswith(CODE) and path != JOURNAL:
                self.made_paths.add(path)
                with open(path, 'wb') as file:
                    file.write(content)

    def load(self, outer: dict, space: dict, source: str) -> None:
        number = len(self.spaces)
        is_module = outer.get('__spec__') is not None and outer.get('__name__') != EVALUATOR_MODULE and space is outer
        # A namespace that is the evaluator's own holds its answers, so only what the starting program names is shown.
        given = {name: value for name, value in {**outer, **space}.items()
                 if name in precedent.EXPECTED and not name.startswith('__')}
        # The evaluator may also set these later.
        shared = {**dict.fromkeys((name for name in precedent.EXPECTED if not name.startswith('__')), self), **given}
        self.spaces.append((space, shared))
        self.exported.append(set().union(*(names for (other, _), names in zip(self.spaces, self.exported) if other is space)))
        self.name_paths(sys.argv[1:])

        def fetch(name: str) -> Any:
            if name not in self.exported[number]:
                raise AttributeError('module %r has no attribute %r' % (outer['__name__'], name))
            return self.ask('global', number, name)

        if is_module:
            space.update(__getattr__=fetch, __dir__=lambda: sorted({*space, *self.exported[number]}))
        name = outer.get('__name__', 'program')
        self.ask('load', source, {**given, '__name__': name, '__file__': outer.get('__file__'), '__lazy__': is_module})
        if is_module:
            space['__all__'] = sorted(name for name in self.exported[number] if not name.startswith('_'))


current: StandIn | None = None


def load_into(outer: dict, space: dict, source: str, has_sequel: bool) -> None:
    """Runs `source` in the candidate's process, and gives `space` a stand-in for each name that it defines."""
    global current
    if current is None or current.pid != os.getpid() or current.process.poll() is not None:
        current = StandIn(outer.get('__name__') == '__main__')
    if has_sequel:
        # The evaluator's code that follows must get the real libraries, not the candidate's.
        exec(compile(precedent.IMPORTS, START, 'exec'), outer, space)
    try:
        current.load(outer, space, source)
    except Exception as error:
        note('unloadable', error)
        raise
    note('loaded')
