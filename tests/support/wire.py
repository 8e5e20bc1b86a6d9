"""HTTP over a bare socket, for clients that misbehave in ways that httpx cannot."""

import socket
from http.client import HTTPResponse


def connect(service, buffer=None):
    """`buffer` is how many bytes the kernel takes in for a client that does not read."""
    line = socket.socket()
    line.settimeout(60)
    if buffer:
        line.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer)
    line.connect(("127.0.0.1", service.port))
    return line


def post(path, body, key=None):
    """The bytes of a request."""
    credentials = f"authorization: Bearer {key}\r\n" if key else ""
    return (
        f"POST {path} HTTP/1.1\r\n{credentials}content-length: {len(body)}\r\n\r\n".encode() + body
    )


def reply_on(line):
    """The next reply, with only its head read."""
    reply = HTTPResponse(line)
    reply.begin()
    return reply
