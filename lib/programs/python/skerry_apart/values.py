"""Values as JSON. Plain data is copied, and the rest is left to the peer. Reading builds only the types named here."""
from __future__ import annotations

import collections
import sys
from importlib import import_module
from typing import Any

PLAIN = {type(None), bool, int, float, str}
COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, collections.deque)}
MAPPINGS = {kind.__name__: kind for kind in (dict, collections.OrderedDict, collections.Counter, collections.defaultdict)}
# These are made anew from their text.
FROM_TEXT = {'Fraction': 'fractions', 'Decimal': 'decimal', 'complex': 'builtins', 'PosixPath': 'pathlib', 'UUID': 'uuid'}
DATES = ('date', 'time', 'datetime')


class Writer:
    def __init__(self, peer: Any) -> None:
        self.peer = peer
        # Mutable values in the order met, so that what is shared stays shared and can be changed in place.
        self.seen: list = []
        self.numbers: dict[int, int] = {}

    def items(self, values: Any) -> list:
        values = list(values)
        return values if set(map(type, values)) <= PLAIN else [self.write(each) for each in values]

    def write(self, value: Any) -> Any:
        if type(value) in PLAIN:
            return value
        if id(value) in self.numbers:
            return ['seen', self.numbers[id(value)]]
        return self.data(value) or self.peer.refer(value, self)

    def remember(self, value: Any) -> None:
        self.numbers[id(value)] = len(self.seen)
        self.seen.append(value)

    def data(self, value: Any) -> list | None:
        kind, numpy = type(value), sys.modules.get('numpy')
        name, package = kind.__name__, str(kind.__module__).partition('.')[0]
        if COLLECTIONS.get(name) is kind:
            if kind not in (tuple, frozenset):
                self.remember(value)
            return [name, self.items(value), getattr(value, 'maxlen', None)]
        if MAPPINGS.get(name) is kind:
            self.remember(value)
            return [name, self.items(value), self.items(value.values()), self.write(getattr(value, 'default_factory', None))]
        if kind in (bytes, bytearray):
            if kind is bytearray:
                self.remember(value)
            return [name, bytes(value)]
        if kind in (range, slice):
            return [name, self.items([value.start, value.stop, value.step])]
        if FROM_TEXT.get(name) == package or (package == 'datetime' and name in DATES):
            return [name, str(value)]
        if package == 'datetime' and name == 'timedelta':
            return [name, value.days, value.seconds, value.microseconds]
        if numpy and isinstance(value, (numpy.ndarray, numpy.generic)):
            array = numpy.asarray(value)
            if array.dtype.hasobject:
                content = self.items(array.ravel())
            else:
                content = array.tobytes()
            layout = self.write(numpy.lib.format.dtype_to_descr(array.dtype))
            self.remember(value)
            return ['array', layout, array.shape, content, isinstance(value, numpy.generic)]
        return None


class Reader:
    def __init__(self, peer: Any, originals: list | None = None) -> None:
        """With `originals`, the message goes on from the one in which those were met."""
        self.peer = peer
        self.seen: list = list(originals or ())

    def items(self, values: list) -> list:
        return [self.read(each) for each in values] if list in set(map(type, values)) else values

    def keep(self, value: Any) -> Any:
        self.seen.append(value)
        return value

    def read(self, node: Any) -> Any:
        if type(node) is not list:
            return node
        tag, *parts = node
        if tag == 'seen':
            return self.seen[parts[0]]
        if tag in ('tuple', 'frozenset'):
            return COLLECTIONS[tag](self.items(parts[0]))
        if tag in COLLECTIONS:
            value = self.keep(collections.deque(maxlen=parts[1]) if tag == 'deque' else COLLECTIONS[tag]())
            refill(value, self.items(parts[0]))
            return value
        if tag in MAPPINGS:
            value = self.keep(MAPPINGS[tag]())
            value.update(dict(zip(self.items(parts[0]), self.items(parts[1]))))
            if tag == 'defaultdict':
                value.default_factory = self.read(parts[2])
            return value
        if tag == 'bytes':
            return parts[0]
        if tag == 'bytearray':
            return self.keep(bytearray(parts[0]))
        if tag in ('range', 'slice'):
            return (range if tag == 'range' else slice)(*self.items(parts[0]))
        if tag in FROM_TEXT:
            return getattr(import_module(FROM_TEXT[tag]), tag)(str(parts[0]))
        if tag in DATES:
            return getattr(import_module('datetime'), tag).fromisoformat(parts[0])
        if tag == 'timedelta':
            return import_module('datetime').timedelta(*parts)
        if tag == 'array':
            return self.keep(self.array(*parts))
        return self.peer.resolve(tag, parts, self)

    def array(self, layout: Any, shape: list, content: bytes | list, is_scalar: bool) -> Any:
        import numpy
        if isinstance(content, list):
            array = numpy.empty(len(content), object)
            for index, item in enumerate(self.items(content)):
                array[index] = item
        else:
            # NumPy refuses to make objects from a buffer.
            kind = numpy.lib.format.descr_to_dtype(self.read(layout))
            array = numpy.frombuffer(bytearray(content), kind)
        return array.reshape(shape)[()] if is_scalar else array.reshape(shape)


def content_of(value: Any) -> Any:
    """What `refill` takes to make another value like this mutable one."""
    return value.copy() if hasattr(value, 'dtype') else list(value.items() if isinstance(value, dict) else value)


def refill(value: Any, content: Any) -> None:
    if hasattr(value, 'dtype'):
        value[...] = content
        return
    value.clear()
    if isinstance(value, (dict, set)):
        value.update(dict(content) if isinstance(value, dict) else content)
    else:
        value.extend(content)
