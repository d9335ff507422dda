"""What the evaluator's side and the candidate's have in common: calls both ways, and proxies for objects."""
from __future__ import annotations

import builtins
import collections
import copy
import enum
import functools
import json
import operator
import socket
import sys
import threading
from typing import Any, Callable

from . import EVALUATOR, HOME, TASK
from .values import Reader, Writer, content_of, refill

ARITHMETIC = 'add sub mul truediv floordiv mod pow matmul and or xor lshift rshift'.split()
BINARY = ARITHMETIC + 'eq ne lt le gt ge'.split()
# What can be asked of an object. Each is the special method of that name.
PROTOCOL: dict[str, Callable] = {
    'len': len, 'iter': iter, 'next': next, 'bool': bool, 'str': str, 'repr': repr, 'int': int, 'float': float,
    'hash': hash, 'abs': abs, 'format': format, 'reversed': reversed, 'dir': dir, 'round': round,
    'enter': lambda target: target.__enter__(),
    **{name: getattr(operator, name) for name in 'getitem setitem delitem neg index contains'.split()},
}
OPERATIONS: dict[str, Callable] = {
    **PROTOCOL, **{name: getattr(operator, '__%s__' % name) for name in BINARY},
    'getattr': getattr, 'setattr': setattr, 'isinstance': isinstance, 'copy': copy.copy, 'deepcopy': copy.deepcopy,
    'exit': lambda target: target.__exit__(None, None, None),
    'call': lambda target, arguments, named: target(*arguments, **dict(named)),
}


def shared_class(names: list) -> type | None:
    """The first of these classes that is in one of the task's own modules, which both sides may have imported."""
    for module, name in names:
        space = getattr(sys.modules.get(module), '__dict__', {})
        path, kind = space.get('__file__') or '', space.get(name)
        is_shared = path.startswith(TASK) and not path.startswith(HOME) and path != EVALUATOR
        if is_shared and isinstance(kind, type) and kind.__module__ == module:
            return kind
    return None


@functools.lru_cache(None)
def record_class(name: str, fields: tuple) -> type:
    return collections.namedtuple(name, fields, rename=True)


def lineage(kind: type) -> list:
    return [[base.__module__, base.__name__] for base in kind.__mro__[:-1]]


class Channel:
    """One thread's line to the other side. A message is a line of JSON, and then the bytes whose lengths it gives."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.lines = connection.makefile('rb')
        self.decoder = json.JSONDecoder(object_hook=lambda blob: self.lines.read(blob['bytes']))

    def send(self, *message: Any) -> None:
        blobs: list[bytes] = []

        def length_of(blob: bytes) -> dict:
            blobs.append(blob)
            return {'bytes': len(blob)}

        line = json.dumps(message, default=length_of, check_circular=False)
        self.connection.sendall(b''.join([line.encode(), b'\n', *blobs]))

    def receive(self) -> list:
        line = self.lines.readline()
        if not line:
            raise EOFError
        return self.decoder.decode(line.decode())


class Proxy:
    __slots__ = ('_peer', '_kind', '__weakref__')

    def __init__(self, peer: Peer, kind: type | None) -> None:
        object.__setattr__(self, '_peer', peer)
        object.__setattr__(self, '_kind', kind)

    @property
    def __class__(self) -> type:
        return self._kind or type(self)

    def __getattr__(self, name: str) -> Any:
        # Libraries trust such attributes as __array_interface__, which holds an address.
        if name.startswith('__') and name not in ('__name__', '__qualname__', '__dict__'):
            raise AttributeError(name)
        return self._peer.ask('getattr', self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._peer.ask('setattr', self, name, value)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, Proxy) and self._peer.ask('isinstance', value, self)

    def __exit__(self, *_: Any) -> None:
        self._peer.ask('exit', self)

    def __copy__(self) -> Any:
        return self._peer.ask('copy', self)

    def __deepcopy__(self, _: dict) -> Any:
        return self._peer.ask('deepcopy', self)


class CallableProxy(Proxy):
    __slots__ = ()

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return self._peer.ask('call', self, arguments, tuple(named.items()))


def forwarding(name: str) -> Callable:
    return lambda self, *arguments: self._peer.ask(name, self, *arguments)


def operating(name: str, is_reflected: bool) -> Callable:
    def method(self: Proxy, other: Any) -> Any:
        if not self._peer.may_operate(name, other):
            return NotImplemented
        return self._peer.ask(name, *((other, self) if is_reflected else (self, other)))
    return method


for each in PROTOCOL:
    setattr(Proxy, '__%s__' % each, forwarding(each))
for each in BINARY:
    setattr(Proxy, '__%s__' % each, operating(each, False))
for each in ARITHMETIC:
    setattr(Proxy, '__r%s__' % each, operating(each, True))


class Peer:
    def __init__(self) -> None:
        self.own: dict[int, Any] = {}
        self.theirs: dict[int, Any] = {}
        # By id, the other side's numbers for what stands here for its objects.
        self.numbers: dict[int, int] = {}
        self.local = threading.local()

    def lend(self, value: Any) -> int:
        self.own[id(value)] = value
        return id(value)

    def borrow(self, number: int, make: Callable[[], Any]) -> Any:
        if number not in self.theirs:
            value = self.theirs[number] = make()
            self.numbers[id(value)] = number
        return self.theirs[number]

    def refer(self, value: Any, writer: Writer) -> list:
        if id(value) in self.numbers:
            return ['yours', self.numbers[id(value)]]
        if isinstance(value, type) and issubclass(value, BaseException):
            base = next(kind for kind in value.__mro__ if kind.__module__ == 'builtins')
            return ['fault', self.lend(value), lineage(value), base.__name__]
        if isinstance(value, BaseException):
            arguments = [each if type(each) in (int, float, str) else repr(each) for each in value.args]
            return ['error', writer.write(type(value)), [str(value)] if isinstance(value, (OSError, SyntaxError)) else arguments]
        if isinstance(value, tuple) and hasattr(value, '_fields'):
            return ['record', lineage(type(value)), value._fields, writer.items(value)]
        if isinstance(value, enum.Enum):
            return ['member', self.handle(value), value.name, value.value if isinstance(value, (int, str)) else None]
        for plain, convert in ((int, int.__int__), (float, float.__float__), (str, str.__str__)):
            if isinstance(value, plain):
                return ['plain', convert(value)]
        return self.describe(value, writer) or ['object', *self.handle(value)]

    def handle(self, value: Any) -> list:
        return [self.lend(value), callable(value), lineage(type(value))]

    def resolve(self, tag: str, parts: list, reader: Reader) -> Any:
        if tag == 'yours':
            return self.own[parts[0]]
        if tag == 'object':
            return self.borrow(parts[0], lambda: (CallableProxy if parts[1] else Proxy)(self, shared_class(parts[2])))
        if tag == 'record':
            kind, items = shared_class(parts[0][:1]), reader.items(parts[2])
            if not (kind and issubclass(kind, tuple)):
                kind = record_class(parts[0][0][1], tuple(parts[1]))
            return kind._make(items)
        if tag == 'member':
            kind = shared_class(parts[0][2][:1])
            if kind:
                return kind.__members__[parts[1]]
            return self.resolve('object', parts[0], reader) if parts[2] is None else parts[2]
        if tag == 'plain':
            return parts[0]
        if tag == 'fault':
            number, names, base = parts
            name, known = names[0][1], shared_class(names) or getattr(builtins, base, None)
            known = known if isinstance(known, type) and issubclass(known, BaseException) else Exception
            return known if name == known.__name__ else self.borrow(number, lambda: type(name, (known,), {'__module__': '__main__'}))
        if tag == 'error':
            kind = reader.read(parts[0])
            if not (isinstance(kind, type) and issubclass(kind, BaseException)):
                raise TypeError('only an exception can be raised')
            error = kind.__new__(kind)
            error.args = tuple(parts[1])
            if isinstance(error, SyntaxError):
                error.msg = str(parts[1][0])
            return error
        return self.rebuild(tag, parts, reader)

    def changes_to(self, given: list, arguments: list, nodes: list) -> list:
        """The new content of the mutable arguments, if any has changed."""
        if not given or Writer(self).items(arguments) == nodes:
            return []
        writer = Writer(self)
        for value in given:
            writer.remember(value)
        return [writer.write(content_of(value)) for value in given]

    def take_changes(self, originals: list, nodes: list) -> None:
        reader = Reader(self, originals)
        for original, content in zip(originals, [reader.read(node) for node in nodes]):
            if not hasattr(original, 'dtype') or original.flags.writeable:
                refill(original, content)

    def ask(self, operation: str, *arguments: Any) -> Any:
        raise NotImplementedError

    def describe(self, value: Any, writer: Writer) -> list | None:
        """This side's own ways to send a value, for the other side's `rebuild`."""
        raise NotImplementedError

    def rebuild(self, tag: str, parts: list, reader: Reader) -> Any:
        raise NotImplementedError

    def may_operate(self, name: str, other: Any) -> bool:
        return True
