"""Keeping credentials out of messages and pickles."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

# An address may hold a login, as in sftp://name:password@host, or a signed query, as in ?token=abc.
LOGIN = re.compile(r"(?<=://)[^/\s:]*:[^/\s]*@")
QUERY = re.compile(r"\?[^/\s]*=[^\s'\"]*")  # a wildcard has no = after it
# What fsspec's file systems call the options that hold credentials.
SECRET_OPTION = re.compile(r"key|secret|token|pass|credential|auth|connection_string", re.IGNORECASE)


def secrets_in(options: Mapping[str, Any]) -> list[str]:
    """Give the credentials among some storage options, at any depth."""
    secrets = []
    for name, value in options.items():
        if isinstance(value, Mapping):
            secrets += secrets_in(value)
        elif isinstance(value, str) and value and SECRET_OPTION.search(name):
            secrets.append(value)
    return secrets


def without_credentials(text: str, secrets: Iterable[str] = ()) -> str:
    """Take the login and the query out of any address in a text, and mask the `secrets`."""
    text = LOGIN.sub("", text)
    text = QUERY.sub("", text)
    for secret in sorted(secrets, key=len, reverse=True):  # one may be the start of another
        text = text.replace(secret, "***")
    return text
