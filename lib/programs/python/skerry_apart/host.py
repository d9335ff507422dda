"""The candidate's process. Nothing here is trusted: the candidate can change all of it."""
from __future__ import annotations

import builtins
import ctypes
import inspect
import io
import json
import linecache
import os
import pickle
import queue
import random
import socket
import sys
import tempfile
import threading
import traceback
from importlib import import_module
from types import ModuleType
from typing import Any

from . import HOME, confinement
from .peer import OPERATIONS, Channel, Peer, lineage, shared_class
from .values import Reader, Writer

real_open = open


class Host(Peer):
    def __init__(self) -> None:
        super().__init__()
        # Each loaded namespace, with what the evaluator has been told of it.
        self.spaces: list[tuple[dict, dict]] = []
        # For a path that cannot be written here: the private file in its place, and that file's state when last sent.
        self.files: dict[str, list] = {}
        self.serving: dict[int, int] = {}
        self.latest: Channel | None = None
        self.asking = threading.RLock()
        self.pid = os.getpid()

    def describe(self, value: Any, writer: Writer) -> list | None:
        kind = type(value)
        package = str(kind.__module__).partition('.')[0]
        if inspect.isfunction(value.__func__ if inspect.ismethod(value) else value):
            parameters = [[each.name, int(each.kind), each.default is not each.empty,
                           each.default if type(each.default) in (bool, int, float, str) else None]
                          for each in inspect.signature(value).parameters.values()]
            return ['function', self.lend(value), value.__name__, value.__doc__, parameters,
                    inspect.iscoroutinefunction(value), getattr(inspect.unwrap(value), '__code__', value.__code__).co_firstlineno]
        if isinstance(value, type):
            return ['class', self.lend(value), lineage(value)]
        if hasattr(kind, '__dataclass_fields__') and shared_class(lineage(kind)[:1]):
            fields = [field.name for field in import_module('dataclasses').fields(value)]
            return ['fields', self.handle(value), writer.items(getattr(value, name) for name in fields)]
        if package == 'torch' and hasattr(value, 'detach'):
            return ['tensor', writer.write(value.detach().cpu().numpy())]
        if package == 'pandas' and kind.__name__ in ('Series', 'DataFrame'):
            frame = value.to_frame() if value.ndim == 1 else value
            columns = [column.to_numpy() for _, column in frame.items()]
            return ['frame', value.ndim, writer.items([list(frame.columns), list(frame.index), columns])]
        if package == 'scipy' and hasattr(value, 'tocoo'):
            cells = value.tocoo()
            return ['sparse', value.format, writer.items([cells.data, cells.row, cells.col, cells.shape])]
        return None

    def rebuild(self, tag: str, parts: list, reader: Reader) -> Any:
        return import_module(parts[0]) if tag == 'module' else pickle.loads(parts[0])

    def ask(self, operation: str, *arguments: Any) -> Any:
        """A thread that the candidate started borrows the line of the call in progress."""
        own = getattr(self.local, 'channel', None)
        with threading.RLock() if own else self.asking:
            channel = own or self.latest
            writer = Writer(self)
            channel.send('ask', operation, writer.items(arguments))
            while True:
                kind, *parts = channel.receive()
                if kind == 'ask':
                    self.answer(channel, *parts)
                elif kind == 'raise':
                    raise Reader(self).read(parts[0])
                else:
                    self.take_changes(writer.seen, parts[1])
                    return Reader(self).read(parts[0])

    def load(self, source: str, given: dict) -> None:
        module = ModuleType(given['__name__'])
        vars(module).update(given)
        sys.modules[module.__name__] = module
        filename = given.get('__file__') or '<program>'
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        self.spaces.append((vars(module), dict(given)))
        exec(compile(source, filename, 'exec', dont_inherit=True), vars(module))

    def follow(self, changes: dict) -> None:
        """Takes on what the evaluator has changed around the candidate since the last call."""
        for number, name, value in changes.get('names', ()):
            for space in self.spaces[number]:
                space[name] = value
        if 'place' in changes:
            folder, sys.argv, sys.path[:], variables = changes['place']
            os.chdir(folder)
            os.environ.update(variables)
        if 'random' in changes:
            random.seed(changes['random'])
        if 'numpy.random' in changes:
            import_module('numpy.random').seed(changes['numpy.random'])

    def answer(self, channel: Channel, operation: str, nodes: list, changes: Any) -> None:
        reader, writer = Reader(self), Writer(self)
        try:
            self.follow(Reader(self).read(changes))
            arguments = reader.items(nodes)
            if operation == 'load':
                result = self.load(*arguments)
            elif operation == 'global':
                result = self.spaces[arguments[0]][0][arguments[1]]
            else:
                result = OPERATIONS[operation](*arguments)
            if inspect.iscoroutine(result):
                result = import_module('asyncio').run(result)
            reply = ['return', writer.write(result), self.changes_to(reader.seen, arguments, nodes)]
        except BaseException as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(HOME)]
            reply = ['raise', Writer(self).write(error), ''.join(traceback.format_list(frames[-8:]))]
        channel.send(*reply, Writer(self).write(self.rebound()), self.written())

    def rebound(self) -> list:
        """Containers may be large, or change in place, so a module's are fetched when the evaluator asks."""
        changes = []
        for number, (space, told) in enumerate(self.spaces):
            for name, value in list(space.items()):
                if not name.startswith('__') and told.get(name, self) is not value:
                    told[name] = value
                    is_lazy = space.get('__lazy__') and (isinstance(value, (list, dict, set)) or type(value).__name__ == 'ndarray')
                    changes.append((number, name) if is_lazy else (number, name, value))
        return changes

    def open(self, file: Any, mode: str = 'r', *rest: Any, **named: Any) -> Any:
        path = None if isinstance(file, int) else os.path.abspath(os.fsdecode(file))
        if path not in self.files:
            try:
                return real_open(file, mode, *rest, **named)
            except PermissionError:
                if mode.startswith('r') or path is None:
                    raise
                self.files[path] = [os.path.join(tempfile.mkdtemp(), 'file'), None]
        return real_open(self.files[path][0], mode, *rest, **named)

    def written(self) -> list:
        contents = []
        for path, entry in list(self.files.items()):
            stats = os.stat(entry[0])
            if entry[1] != (stats.st_mtime_ns, stats.st_size):
                entry[1] = (stats.st_mtime_ns, stats.st_size)
                with real_open(entry[0], 'rb') as file:
                    contents.append((path, file.read()))
        return contents

    def serve(self, number: int, connection: socket.socket) -> None:
        channel = self.local.channel = Channel(connection)
        self.serving[number] = threading.get_ident()
        try:
            while True:
                _, *parts = channel.receive()
                self.latest = channel
                self.answer(channel, *parts)
        except (EOFError, OSError, KeyboardInterrupt):
            connection.close()
        finally:
            del self.serving[number]

    def listen(self, control: socket.socket, first: queue.SimpleQueue | None) -> None:
        """Mirrors the evaluator: a thread for each of its threads, and a fork for each of its forks."""
        while True:
            message, descriptors, _, _ = socket.recv_fds(control, 64, 1)
            if not message:
                os._exit(0)
            order, number = json.loads(message)
            connection = socket.socket(fileno=descriptors[0]) if descriptors else None
            if order == 'stop':
                if number in self.serving:
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.serving[number]), ctypes.py_object(KeyboardInterrupt))
            elif order == 'fork':
                if os.fork() == 0:
                    control, first = connection, None
                else:
                    connection.close()
            elif first:
                first.put((number, connection))
                first = None
            else:
                threading.Thread(target=self.serve, args=(number, connection), daemon=True).start()


class Printer(io.TextIOWrapper):
    """Text goes to the evaluator's own sys.stdout, in order with the call that prints it."""

    host: Host

    def write(self, text: str) -> int:
        channel = getattr(self.host.local, 'channel', None)
        if channel is None or os.getpid() != self.host.pid:
            return super().write(text)
        channel.send('print', text)
        return len(text)


def make_home() -> None:
    tempfile.tempdir = os.environ['TMPDIR'] = os.environ['HOME'] = tempfile.mkdtemp()


def main() -> None:
    make_home()
    run(*json.loads(sys.argv[1]))


def run(descriptor: int, hidden: list[str], is_script: bool) -> None:
    confinement.confine(os.environ['HOME'], hidden)
    host = Printer.host = Host()
    builtins.open = io.open = host.open
    if not is_script:
        sys.stdout = Printer(sys.stdout.buffer, 'utf-8', write_through=True)
    # The first line is served by the main thread, which alone can set signal handlers.
    first: queue.SimpleQueue = queue.SimpleQueue()
    listener = threading.Thread(target=host.listen, args=(socket.socket(fileno=descriptor), first))
    listener.start()
    host.serve(*first.get())
    listener.join()
