"""Ingot's exceptions. Users catch them as ingot.Error, or by their built-in base."""


class Error(Exception):
    """Any failure of Ingot's. Where a built-in exception fits, the error is that too."""

    __module__ = "ingot"


class InvalidValueError(Error, ValueError):
    """An argument, or a file's content, is wrong."""


class InvalidTypeError(Error, TypeError):
    """An argument has the wrong type, or an array the wrong dtype."""


class MissingFileError(Error, FileNotFoundError):
    """A file or folder does not exist."""


class MissingDeviceError(Error, LookupError):
    """No device fits the selector."""


class AccessError(Error, PermissionError):
    """A file may not be read or written."""


class OutOfMemoryError(Error, MemoryError):
    """The host or the device has no room."""


class UnsupportedError(Error, NotImplementedError):
    """Ingot, or the device, cannot do this."""


_BY_STATUS_CODE: dict[str, type[Error]] = {
    "DATA_LOSS": InvalidValueError,
    "INVALID_ARGUMENT": InvalidValueError,
    "NOT_FOUND": MissingFileError,
    "OUT_OF_RANGE": InvalidValueError,
    "PERMISSION_DENIED": AccessError,
    "RESOURCE_EXHAUSTED": OutOfMemoryError,
    "UNIMPLEMENTED": UnsupportedError,
    "WRONG_TYPE": InvalidTypeError,
}


def class_of(status_code: str) -> type[Error]:
    """The native module calls this."""
    return _BY_STATUS_CODE.get(status_code, Error)
