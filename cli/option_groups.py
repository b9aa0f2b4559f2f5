"""Add a group of options to several commands."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

Command = Callable[..., None]


def with_option_group(command: Command, name: str, gather: Callable[..., Any]) -> Command:
    """Give a command the parameters of `gather` as options, and pass its result as the parameter `name`."""
    added = inspect.signature(gather).parameters
    own = [value for value in inspect.signature(command).parameters.values() if value.name != name]

    @wraps(command)
    def with_options(**given: Any) -> None:
        gathered = gather(**{option: given.pop(option) for option in added})
        command(**given, **{name: gathered})

    parameters = [value.replace(kind=value.KEYWORD_ONLY) for value in (*own, *added.values())]
    vars(with_options)["__signature__"] = inspect.Signature(parameters)
    with_options.__annotations__ = {value.name: value.annotation for value in parameters}
    return with_options
