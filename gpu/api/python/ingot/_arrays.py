"""Turns what users give into the contiguous arrays that a model's ports take."""

import math
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy import empty, ndarray

from ingot._errors import InvalidTypeError, InvalidValueError
from ingot._types import Port, Size, Source

# The name, shape and dtype of each input, or each output, of one run.
Types = list[tuple[str, tuple[int, ...], np.dtype]]


def path_or_bytes(source: Source) -> tuple[str | os.PathLike[str] | None, np.ndarray | None]:
    """A model or an .ingot file, as the native functions take it."""
    if isinstance(source, str | os.PathLike):
        return source, None
    try:
        return None, np.frombuffer(source, np.uint8)
    except (BufferError, TypeError, ValueError):
        kind = type(source).__name__
        raise InvalidTypeError(f"a model is a path or contiguous bytes, not this {kind}") from None


def shape_of(port: Port, batch: int) -> tuple[int, ...]:
    if batch == 1:
        return port.shape
    return (batch * math.prod(port.shape[:1]), *port.shape[1:])


def types_of(ports: Sequence[Port], batch: int) -> Types:
    return [(port.name, shape_of(port, batch), port.dtype) for port in ports]


def types_with(ports: Sequence[Port], shapes: Sequence[tuple[int, ...]]) -> Types:
    return [(port.name, shape, port.dtype) for port, shape in zip(ports, shapes, strict=True)]


def new_arrays(types: Types) -> dict[str, np.ndarray]:
    """Room for results. Every array that users get is made here."""
    arrays = {}
    for name, shape, dtype in types:
        arrays[name] = empty(shape, dtype)
    return arrays


def cut_to(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The tensor that lies at the start of `array`, without the rest of its memory."""
    if array.shape == shape:
        return array
    (result,) = new_arrays([("", shape, array.dtype)]).values()
    result.reshape(-1)[:] = array.reshape(-1)[: result.size]
    return result


def aliases_of(ports: Sequence[Port]) -> dict[str, str]:
    """From each alias to its port's name. Names come before aliases."""
    names = {"", *(port.name for port in ports)}
    return {port.alias: port.name for port in ports if port.alias not in names}


class Outputs(dict[str, np.ndarray]):
    """Arrays by name, which `outputs[alias]` finds too."""

    aliases: Mapping[str, str]

    def __missing__(self, key: str) -> np.ndarray:
        return self[self.aliases[key]]


def ready_arrays(given: Any, types: Types) -> list[np.ndarray] | None:
    """The inputs in order, if they are contiguous arrays of just these types.

    This is a short cut past `input_arrays`. A run leaves the processor's caches cold, so that each
    line here costs several times what it does in a loop.
    """
    by_name = type(given) is dict
    if not by_name and type(given) is not list:
        given = [given]
    if len(given) != len(types):
        return None
    arrays: list[np.ndarray] = []
    for name, shape, dtype in types:
        array = given.get(name) if by_name else given[len(arrays)]
        if type(array) is not ndarray or array.dtype is not dtype or array.shape != shape:
            return None
        if not array.flags.c_contiguous:
            return None
        arrays.append(array)
    return arrays


def in_order(given: Any, ports: Sequence[Port], role: str) -> Sequence[Any]:
    """One value for each port, from a dict, a list or a single value."""
    if isinstance(given, Mapping):
        names = dict.fromkeys(port.name for port in ports)
        aliases = aliases_of(ports)
        for alias in aliases.keys() & given.keys():
            if aliases[alias] in given:
                raise InvalidValueError(f'{role} "{alias}" is given under both of its names.')
        given = {aliases.get(name, name): value for name, value in given.items()}
        faults = [f'there is no {role} "{name}"' for name in given if name not in names]
        faults += [f'{role} "{name}" is missing' for name in names if name not in given]
        if faults:
            raise InvalidValueError(f"{', and '.join(faults[:3])}. {_listing(ports, role)}")
        return [given[name] for name in names]
    if not isinstance(given, list | tuple):
        given = (given,)
    if len(given) != len(ports):
        wanted = f"{len(ports)} {role}{'' if len(ports) == 1 else 's'}"
        raise InvalidValueError(f"expected {wanted}, not {len(given)}. {_listing(ports, role)}")
    return given


def input_arrays(given: Any, ports: Sequence[Port], max_batch: int) -> tuple[list[np.ndarray], int]:
    """The arrays in the model's order, and their batch."""
    arrays = []
    batch = 0 if max_batch else 1
    for port, value in zip(ports, in_order(given, ports, "input"), strict=True):
        array = as_array(value, port)
        if not batch and 0 not in port.shape:
            batch = min(max(array.size // math.prod(port.shape), 1), max_batch)
        if not port.axes:  # The session holds the others to its rules.
            check_shape(array.shape, port, batch or 1, max_batch)
        arrays.append(array)
    return arrays, batch or 1


def as_array(value: Any, port: Port, role: str = "input") -> np.ndarray:
    """Copies only what is not contiguous, in the host's byte order and in the port's dtype."""
    if type(value) is not np.ndarray:
        value = _from_other_type(value, port, role)
    if value.dtype == port.dtype and value.flags.c_contiguous:
        return value
    is_declared = port.is_float64 and np.can_cast(value.dtype, np.float64, "equiv")
    if not is_declared and not np.can_cast(value.dtype, port.dtype, "equiv"):
        raise InvalidTypeError(
            f'{role} "{port.name}" must be {port.dtype}, not {value.dtype}. '
            f'Convert it with astype("{port.dtype}").'
        )
    return value.astype(port.dtype, order="C")


def check_shape(
    shape: tuple[int, ...], port: Port, batch: int, max_batch: int = 0, role: str = "input"
) -> None:
    if shape == shape_of(port, batch):
        return
    sizes = zip(shape, port.axes, strict=False)
    if len(shape) == len(port.axes) > 0 and all(a.min <= size <= a.max for size, a in sizes):
        return
    message = f'{role} "{port.name}" must have shape {_sizes_of(port, batch)}, not {shape}'
    if max_batch:
        message += (
            f". Axis 0 grows with the batch, which is 1 to {max_batch} and one for all inputs"
        )
    raise InvalidValueError(message + ".")


def _from_other_type(value: Any, port: Port, role: str) -> np.ndarray:
    try:
        if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
            return np.from_dlpack(value)
        array = np.asarray(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InvalidTypeError(
            f'{role} "{port.name}" must be a {port.dtype} array on the host, '
            f"and NumPy cannot read this {type(value).__name__}: {error}"
        ) from error
    # Python's own numbers have no dtype, so they take the port's, if it holds them.
    if type(value) in (bool, int, float, list, tuple) and array.dtype.kind in "biuf":
        with np.errstate(invalid="ignore", over="ignore"):
            cast = array.astype(port.dtype)
        if port.dtype.kind != "f" and not np.array_equal(cast, array):
            raise InvalidValueError(f'{role} "{port.name}" has numbers that are not {port.dtype}.')
        return cast
    return array


def _sizes_of(port: Port, batch: int = 1) -> tuple[Size, ...]:
    """As the keyword `shapes` spells it."""
    ranges = tuple(a.min if a.min == a.max else (a.min, a.max) for a in port.axes)
    return ranges or shape_of(port, batch)


def _listing(ports: Sequence[Port], role: str) -> str:
    described = ", ".join(f'"{port.name}" {port.dtype} {_sizes_of(port)}' for port in ports)
    return f"The model's {role}s are: {described or 'none'}."
