"""Secrets come from the environment at call time, and are wiped from whatever comes back."""

import json
import os
import re
from urllib.parse import parse_qsl, quote, urlsplit

from wardround.core.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(
    r"authorization|cookie|secret|passw|credential|(?:key|token|^auth|^sig|^code)$", re.IGNORECASE
)
_REDACTED = "[redacted]"


class Secrets:
    def __init__(self, system: str) -> None:
        self._system = system
        self._values: set[str] = set()

    def read(self, variable: str) -> str:
        value = os.environ.get(variable, "").strip()
        if not value:
            raise InputError(f"{self._system} needs the environment variable {variable}. Set it.")
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"{variable} holds a line break or a non-ASCII sign. Set it again.")
        self.protect(value)
        return value

    def protect(self, value: str) -> None:
        self._values |= {value, json.dumps(value)[1:-1], value.replace("/", r"\/"), quote(value)}

    def fill(self, template: str) -> str:
        """Replace each `${NAME}` by that environment variable."""
        return _VARIABLE.sub(lambda found: self.read(found[1]), template)

    def wipe_error(self, text: str) -> str:
        for value in self._values:
            if len(value) >= 4:
                text = text.replace(value, _REDACTED)
        return text

    def wipe_reply(self, text: str) -> str:
        """A stand-in key such as "none" is also a word, which an answer must keep."""
        for value in self._values:
            if len(value) >= 20 or (len(value) >= 8 and not value.isalpha()):
                text = text.replace(value, _REDACTED)
        return text


def refuse_written_secrets(settings: object, where: str) -> None:
    """Settings are stored with the run, so one that looks like a secret must name a variable."""
    if isinstance(settings, list | tuple):
        for each in settings:
            refuse_written_secrets(each, where)
    if not isinstance(settings, dict):
        return
    for name, value in settings.items():
        if isinstance(value, str) and _SECRET_NAME.search(name) and not _VARIABLE.search(value):
            raise InputError(
                f"{where} has {name!r} written out, and it would be stored with the run. Put it "
                "in an environment variable, and name that in key_env or write ${VARIABLE}."
            )
        refuse_written_secrets(value, where)


def check_address(url: str, where: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError(f"{where} is not a web address. Write it as https://host[:port]/path.")
    if "@" in parts.netloc:
        raise InputError(
            f"{where} holds a user name or password, which would be stored with the run. "
            "Send it in `headers`, as ${VARIABLE}."
        )
    refuse_written_secrets(dict(parse_qsl(parts.query)), where)


def secrets_of_the_environment(system: str) -> Secrets:
    """For code that reads keys by itself, and whose errors may quote one."""
    secrets = Secrets(system)
    for variable, value in os.environ.items():
        if variable.upper().endswith(("KEY", "TOKEN", "SECRET", "PASSWORD")):
            secrets.protect(value)
    return secrets
