"""Parse a method with settings, written as `slarts:without=filter1+filter3` or `wang:window=fixed`."""

import json

from replytree.errors import UsageError
from replytree.model.method import Method, make_method


def parse_method(written: str, random_state: int = 0) -> Method:
    name, *settings = written.split(":")
    method = make_method(name.strip().lower(), random_state=random_state)
    defaults = method.get_params()
    for setting in settings:
        key, _, value = setting.partition("=")
        method.set_params(**{key: _parsed(key, value, defaults.get(key))})
    return method


def _parsed(key: str, value: str, default: object) -> object:
    if isinstance(default, tuple):
        return value.split("+")
    if key == "n_jobs":
        default = 1
    if not isinstance(default, int | float):
        return value
    try:
        number = json.loads(value.lower())
    except ValueError:
        number = None
    if not isinstance(number, int | type(default)):
        raise UsageError(f"{key} takes a value such as {json.dumps(default)}, not {value!r}")
    return number
