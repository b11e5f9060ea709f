"""Pickles what holds gates, for a cache or for another process."""

import copyreg
import io
import pickle
from collections.abc import Callable
from typing import Any

from bot.model import gates, sending
from bot.model.gates import Constant, Open, Operation, Value
from bot.model.sending import Sending

_NAMES = {id(value): name for name, value in (vars(gates) | vars(sending)).items() if name.isupper()}


def pickled(value: object) -> bytes:
    """Gates nest as deep as a program's calls, which is too deep for pickle. So each level is written by itself."""
    unfilled: list[Operation] = []

    def emptied(operation: Operation) -> tuple[Any, ...]:
        unfilled.append(operation)
        return Operation, (operation.operator, [])

    file = io.BytesIO()
    pickler = _pickler(file, emptied)
    pickler.dump(value)
    while unfilled:
        level = [(operation, operation.parts) for operation in unfilled]
        unfilled.clear()
        pickler.dump(level)
    pickler.dump([])
    return file.getvalue()


def unpickled(written: bytes) -> Any:
    """Return the value that `pickled` was given."""
    unpickler = pickle.Unpickler(io.BytesIO(written))
    value = unpickler.load()
    while level := unpickler.load():
        for operation, parts in level:
            operation.parts = parts
    return value


def pickled_without_gates(value: object) -> bytes:
    """Return a plain pickle, for a value whose gates have been decided."""
    file = io.BytesIO()
    _pickler(file, lambda operation: (Value, ())).dump(value)
    return file.getvalue()


def _pickler(file: io.BytesIO, reduce_operation: Callable[[Operation], tuple[Any, ...]]) -> pickle.Pickler:
    pickler = pickle.Pickler(file)
    by_name = dict.fromkeys((Constant, Open, Sending), _by_name)
    pickler.dispatch_table = {**copyreg.dispatch_table, **by_name, Operation: reduce_operation}
    return pickler


def _by_name(value: Value | Sending) -> str | tuple[Any, ...]:
    """These are compared by identity, so `TRUE` must come back as `TRUE`."""
    return _NAMES.get(id(value)) or value.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
