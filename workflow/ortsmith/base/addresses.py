"""Addresses may carry passwords and tokens, which must reach no file, key or message."""

import re
from typing import Annotated

from pydantic import AfterValidator, PlainSerializer, SerializationInfo, ValidationInfo

# The second kind of login has a password with a slash, which only a port could be taken for.
_LOGIN = re.compile(r"://(?:[^/\s]*|[^/\s:]*:(?!\d+/)\S*)@")
_QUERY = re.compile(r"(://[^\s?#]*)[?#]\S*")


def redacted(text: str) -> str:
    """Without the login and the query of any address in it."""
    return _QUERY.sub(r"\1", _LOGIN.sub("://", text))


def _written(address: str, info: SerializationInfo) -> str:
    if info.context is None:
        return redacted(address)
    info.context.append(address)
    return str(len(info.context) - 1)


def _read(address: str, info: ValidationInfo) -> str:
    return address if info.context is None else str(info.context[int(address)])


Address = Annotated[str, PlainSerializer(_written), AfterValidator(_read)]
"""Written redacted. Given a list as pydantic's context, it is put there, and only its position is written and read."""
