"""The package's exceptions. Each is also the built-in one that a caller would expect."""


class Error(Exception):
    """A failure whose message names the cause and, where there is one, the cure."""


class ArgumentError(Error, ValueError):
    """An image, an array, an option or a rule cannot be used."""


class NotFoundError(Error, FileNotFoundError):
    """A file is not there, or a model is not in the catalog or cannot be fetched."""

    entry: str | None = None
    """The catalog entry that has to be fetched, if that is all that is wrong."""


class UnreadableError(Error, OSError):
    """A file is there, but cannot be read."""


class ModelError(Error, ValueError):
    """A model is damaged, unsupported or not of the kind that is needed."""


class DeviceError(Error, RuntimeError):
    """A back end does not open, or has failed."""
