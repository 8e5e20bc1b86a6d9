"""Opening connections to the service: directly on this machine, else as the proxy variables say."""

import ipaddress
import socket
import ssl
from urllib.request import getproxies

import httpx

from tutti.errors import Code, TuttiError


def open_http(url: httpx.URL, headers: dict[str, str], timeout: httpx.Timeout) -> httpx.Client:
    """Return a pool of connections. A proxy would see the key, so loopback never uses one."""
    # Loading the system's certificates is slow, and plain HTTP has no use for them.
    verify = url.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    direct = httpx.HTTPTransport(verify=verify) if _is_loopback(url.host) else None
    try:
        return httpx.Client(headers=headers, timeout=timeout, verify=verify, transport=direct)
    except ImportError as error:
        raise TuttiError(
            Code.INVALID_SETTING,
            "HTTP_PROXY, HTTPS_PROXY or ALL_PROXY names a SOCKS proxy, which needs the socksio "
            "package. Install it, or unset the variable.",
        ) from error
    except (ValueError, httpx.InvalidURL):
        # The library's message is left out, since it may hold the proxy's password.
        raise TuttiError(
            Code.INVALID_SETTING,
            "HTTP_PROXY, HTTPS_PROXY, ALL_PROXY or NO_PROXY cannot be read. Give a proxy like "
            "http://host:3128, and IPv6 addresses in NO_PROXY with no brackets or range, like ::1.",
        ) from None


def proxy_hint(url: httpx.URL) -> str:
    """Return a sentence for a failed connection that a proxy may have caused, or nothing."""
    names = [f"{name.upper()}_PROXY" for name in (url.scheme, "all") if name in getproxies()]
    if not names or _is_loopback(url.host):
        return ""
    return f" {names[0]} is set: check that proxy, or add {url.host} to NO_PROXY."


def _is_loopback(host: str) -> bool:
    """Return whether the host is this machine in any spelling, such as 0.0.0.0 or 127.1."""
    if f".{host}".rstrip(".").endswith(".localhost"):
        return True
    try:
        found = socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)
    except (OSError, UnicodeError):
        return False
    address = ipaddress.ip_address(found[0][4][0])
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
