"""The one family of errors that a user can cause."""


class McmotError(Exception):
    """Bad input or a missing resource. The message names the place, the cause and the mend."""


class DamagedError(McmotError):
    """A file's content is at fault, so reading it again will not help."""
