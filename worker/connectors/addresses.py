"""Normalizes the address of a source, and removes its secrets. No error here quotes an address."""

import os
import re
from urllib.parse import quote, unquote, urlencode

from genretag.shared.errors import GenretagError

_SECRET_PARAMETER = re.compile(r"\w*(?:password|secret)|scram_\w+_key", re.IGNORECASE)
_POSTGRES_URL = re.compile(r"(postgres[\w+]*://)(.*)", re.IGNORECASE | re.DOTALL)
_KEYWORD_ADDRESS = re.compile(r"[\w ]+=")
_CREDENTIALS = re.compile(r"^(?:\w+://)?[^/]*:(?!//).*@|(?:password|pwd)\s*=", re.IGNORECASE)
_EXPECTED_FORMS = (
    "Expected postgresql://USER@HOST/DATABASE, or host=HOST user=USER dbname=DATABASE."
)


def normalize_address(address: str) -> str:
    """Return a PostgreSQL URL or keyword string as a URL whose only `@` precedes the host.

    Any other address is returned unchanged, unless it has credentials, which raises
    `GenretagError`: it would be stored, or quoted as a missing path.
    """
    if os.path.exists(address):
        return address
    if match := _POSTGRES_URL.fullmatch(address.strip()):
        return match[1].lower() + _encode_credentials(match[2])
    if _KEYWORD_ADDRESS.match(address):
        return _convert_keywords_to_url(address)
    if _CREDENTIALS.search(address):
        raise GenretagError(
            f"The address has credentials, but is not a PostgreSQL address. {_EXPECTED_FORMS} "
            "For S3, set the AWS_* variables."
        )
    return address


def remove_secrets(url: str) -> str:
    """Return the normalized `url` without its password and its secret query parameters."""
    if not _POSTGRES_URL.fullmatch(url):
        return url
    base, _, query = re.sub(r"(://[^:/@]*):[^@]*@", r"\1@", url, count=1).partition("?")
    parameters = [
        parameter
        for parameter in query.split("&")
        if parameter and not _SECRET_PARAMETER.fullmatch(unquote(parameter.partition("=")[0]))
    ]
    return f"{base}?{'&'.join(parameters)}" if parameters else base


def _encode_credentials(url_tail: str) -> str:
    """Percent-encode the user and password of `url_tail`, a URL without its scheme."""
    from psycopg import pq  # slow to import

    keywords = "|".join(option.keyword.decode() for option in pq.Conninfo.get_defaults())
    query_match = re.search(
        rf"\?(?:[^@?]*&)?(?:{keywords})=.*", url_tail, re.IGNORECASE | re.DOTALL
    )
    query = query_match[0] if query_match else ""
    user_info, _, location = url_tail.removesuffix(query).rpartition("@")
    user, colon, password = user_info.partition(":")
    if not user_info or "/" in user:  # no password: an `@` after the host is part of a name
        authority, slash, path = url_tail.removesuffix(query).partition("/")
        return authority + (slash + path + query).replace("@", "%40")
    if re.search(r"^\d+/|@.*/", password):
        raise GenretagError(
            "The end of the password in the address is ambiguous. In the password and the database "
            "name, write @ as %40 and / as %2F."
        )
    user_info = f"{quote(user, safe='%')}{colon}{quote(password, safe='%')}"
    return f"{user_info}@{location}{query.replace('@', '%40')}"


def _convert_keywords_to_url(address: str) -> str:
    from psycopg import ProgrammingError, conninfo  # slow to import

    error = GenretagError(f"The address is neither a file nor a valid database. {_EXPECTED_FORMS}")
    try:
        parameters = {key: str(value) for key, value in conninfo.conninfo_to_dict(address).items()}
    except ProgrammingError:
        raise error from None
    # With a separator other than a space, one value contains the remaining parameters.
    if any(_CREDENTIALS.search(v) for k, v in parameters.items() if not _SECRET_PARAMETER.match(k)):
        raise error
    user, password, database = (
        quote(parameters.pop(key, ""), safe="") for key in ("user", "password", "dbname")
    )
    authority = f"{user}:{password}@" if password else user and f"{user}@"
    if re.fullmatch(r"[\w.-]+", parameters.get("host", "")):  # not a socket directory or a list
        authority += parameters.pop("host")
        if parameters.get("port", "").isdecimal():
            authority += f":{parameters.pop('port')}"
    return f"postgresql://{authority}/{database}?{urlencode(parameters)}".removesuffix("?")
