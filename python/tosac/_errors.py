"""One exception for each status of the C API."""


class Error(Exception):
    """The base of tosac's exceptions."""


class UsageError(Error, ValueError):
    """The arguments make no sense."""


class MalformedError(Error, ValueError):
    """A model is missing, unreadable or invalid, or an array does not suit its input."""


class UndefinedError(Error):
    """The reference met data for which TOSA defines no result."""


class UnsupportedError(Error):
    """The model is valid, but the back end cannot run it or it is past a limit."""


class OutOfMemoryError(Error, MemoryError):
    """Host or device memory ran out."""


class DeviceError(Error):
    """There is no driver or no such device, or the device failed."""


class InternalError(Error):
    """A fault in tosac."""


BY_STATUS: dict[int, type[Error]] = {
    1: UsageError,
    2: MalformedError,
    3: UndefinedError,
    4: UnsupportedError,
    5: OutOfMemoryError,
    6: DeviceError,
    7: InternalError,
}
