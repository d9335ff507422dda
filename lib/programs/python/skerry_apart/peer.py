"""What the evaluator's side and the candidate's have in common: calls both ways, and proxies for objects."""
from __future__ import annotations

import builtins
import copy
import json
import operator
import socket
import threading
from typing import Any, Callable

from .values import Reader, Writer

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


class Channel:
    """One thread's line to the other side."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.lines = connection.makefile('rb')

    def send(self, *message: Any) -> None:
        self.connection.sendall(json.dumps(message).encode() + b'\n')

    def receive(self) -> list:
        line = self.lines.readline()
        if not line:
            raise EOFError
        return json.loads(line)


class Proxy:
    __slots__ = ('_peer', '_number', '__weakref__')

    def __init__(self, peer: Peer, number: int) -> None:
        object.__setattr__(self, '_peer', peer)
        object.__setattr__(self, '_number', number)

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
            return ['fault', self.lend(value), value.__name__, base.__name__]
        if isinstance(value, BaseException):
            arguments = [each if type(each) in (int, float, str) else repr(each) for each in value.args]
            return ['error', writer.write(type(value)), [str(value)] if isinstance(value, (OSError, SyntaxError)) else arguments]
        return self.describe(value, writer) or ['object', self.lend(value), callable(value)]

    def resolve(self, tag: str, parts: list, reader: Reader) -> Any:
        if tag == 'yours':
            return self.own[parts[0]]
        if tag == 'object':
            return self.borrow(parts[0], lambda: (CallableProxy if parts[1] else Proxy)(self, parts[0]))
        if tag == 'fault':
            number, name, base = parts
            known = getattr(builtins, base, None)
            known = known if isinstance(known, type) and issubclass(known, BaseException) else Exception
            return known if name == base else self.borrow(number, lambda: self.fault_named(name, known))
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

    def fault_named(self, name: str, base: type) -> type:
        return type(name, (base,), {'__module__': '__main__'})

    def ask(self, operation: str, *arguments: Any) -> Any:
        raise NotImplementedError

    def describe(self, value: Any, writer: Writer) -> list | None:
        """This side's own ways to send a value, for the other side's `rebuild`."""
        raise NotImplementedError

    def rebuild(self, tag: str, parts: list, reader: Reader) -> Any:
        raise NotImplementedError

    def may_operate(self, name: str, other: Any) -> bool:
        return True
