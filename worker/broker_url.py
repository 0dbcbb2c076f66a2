"""Validates `GENRETAG_BROKER_URL`, and translates it into kombu's URL and transport options."""

import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from genretag.shared.errors import GenretagError

SOCKET_OPTIONS = {"socket_timeout": 10, "socket_connect_timeout": 5, "socket_keepalive": True}

_URL_FORMS = {
    "redis": "redis://HOST:6379/0",
    "rediss": "rediss://HOST:6379/0",
    "redis+socket": "redis+socket:///PATH",
    "sentinel": "sentinel://HOST:26379,HOST:26379/0?master_name=NAME",
}
_TLS_OPTIONS = "ca_certs", "ca_path", "cert_reqs", "certfile", "check_hostname", "keyfile"
_QUERY_OPTIONS = {
    "redis": ["credential_provider"],
    "rediss": [*(f"ssl_{name}" for name in _TLS_OPTIONS), "ssl_password", "credential_provider"],
    "redis+socket": ["virtual_host"],
    "sentinel": ["master_name", "sentinel_username", "sentinel_password"],
}


class BrokerAddress(NamedTuple):
    """The values of Celery's `broker_url` and `broker_transport_options`."""

    url: str
    transport_options: dict[str, Any]


def parse_broker_url(url: str) -> BrokerAddress:
    """Parse `url`, or raise a `GenretagError` that names the cause. It quotes no part of `url`."""
    scheme, separator, remainder = url.strip().partition("://")
    scheme = scheme.lower()
    url = f"{scheme}{separator}{remainder}"
    try:
        if scheme not in _URL_FORMS or not separator:
            raise _InvalidUrlError(f"its scheme is not one of {', '.join(_URL_FORMS)}")
        return _build_address(url, scheme)
    except _InvalidUrlError as error:
        advice = ", with any of / ? # ; in a password percent-encoded" if "@" in url else ""
        raise GenretagError(
            f"GENRETAG_BROKER_URL is not valid: {error}. "
            f"It must have the form {_URL_FORMS.get(scheme, _URL_FORMS['redis'])}{advice}."
        ) from None


class _InvalidUrlError(Exception):
    pass


def _build_address(url: str, scheme: str) -> BrokerAddress:
    if re.search(r"[;#]", url):  # kombu would split the URL at ";" and drop the text after "#"
        raise _InvalidUrlError("it contains ';' or '#'")
    location, _, query = url.partition("?")
    authority, slash, path = location.removeprefix(f"{scheme}://").partition("/")
    if scheme == "redis+socket":
        options = _parse_query(query, scheme)
        if not path:
            raise _InvalidUrlError("it has no path")
        _check_database_number(options.get("virtual_host", ""))
        return BrokerAddress(url, {})

    credentials, at_sign, hosts = authority.rpartition("@")
    if "," in hosts and scheme != "sentinel":
        raise _InvalidUrlError("it lists several hosts, which requires the scheme sentinel")
    urls = [f"{scheme}://{credentials}{at_sign}{host}{slash}{path}" for host in hosts.split(",")]
    for host_url in urls:
        _check_host(host_url)
    _check_database_number(path)
    options = _parse_query(query, scheme)
    if scheme == "sentinel":
        return BrokerAddress(";".join(urls), _build_sentinel_options(options))
    if scheme == "rediss" and "ssl_cert_reqs" not in options:
        # By default, kombu does not verify the server's certificate.
        query += f"{'&' if query else ''}ssl_cert_reqs=required"
    return BrokerAddress(f"{location}?{query}" if query else location, {})


def _check_host(url: str) -> None:
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "localhost").encode("idna").decode()
        is_valid = parts.port != 0 and re.fullmatch(r"[\w.:%-]+", host)
    except ValueError:
        is_valid = False
    if not is_valid:
        raise _InvalidUrlError("its host or port is malformed")


def _check_database_number(text: str) -> None:
    if not re.fullmatch(r"[0-9]{0,9}", text):
        raise _InvalidUrlError("its database is not a number")


def _parse_query(query: str, scheme: str) -> dict[str, str]:
    options = dict(parse_qsl(query, keep_blank_values=True))
    if options.keys() - _QUERY_OPTIONS[scheme]:
        raise _InvalidUrlError(f"it has an option other than {', '.join(_QUERY_OPTIONS[scheme])}")
    cert_requirement = options.get("ssl_cert_reqs", "required")
    if not re.fullmatch("required|optional|none|CERT_(REQUIRED|OPTIONAL|NONE)", cert_requirement):
        raise _InvalidUrlError("ssl_cert_reqs is not one of required, optional, none")
    return options


def _build_sentinel_options(options: dict[str, str]) -> dict[str, Any]:
    if not options.get("master_name"):
        raise _InvalidUrlError("it has no master_name")
    sentinel_kwargs = SOCKET_OPTIONS | {
        "username": options.get("sentinel_username"),
        "password": options.get("sentinel_password"),
        "retry": None,  # query the next sentinel instead
    }
    return {"master_name": options["master_name"], "sentinel_kwargs": sentinel_kwargs}
