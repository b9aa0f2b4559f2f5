"""Define the errors that a user can act on. Each message is one line that names the cause."""


class ReplytreeError(Exception):
    """The job failed for a reason that the message explains."""


class UsageError(ReplytreeError, ValueError):
    """An argument or option is wrong."""


class InputError(ReplytreeError, ValueError):
    """A file, table or page cannot be read, is ambiguous, or is past a stated limit."""


class DatasetError(ReplytreeError):
    """A dataset folder is missing, damaged, in use or from a newer release."""


class ModelError(ReplytreeError):
    """A model cannot be loaded, trained or applied."""
