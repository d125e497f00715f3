"""The two exceptions a caller should expect."""


class InputError(ValueError):
    """The input cannot be used. The message says what is wrong and what to do."""


class Cancelled(Exception):
    """Raise this in a `progress` hook to stop the work."""
