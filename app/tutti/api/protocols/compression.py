"""`Content-Encoding` in both directions."""

import re
import zlib
from functools import lru_cache

from tutti.api.exchange import Reply
from tutti.errors import Code, TuttiError, quoted

WINDOW_BITS = {b"gzip": 16 + zlib.MAX_WBITS, b"deflate": zlib.MAX_WBITS}
WORTH_COMPRESSING_BYTES = 2**14
REFUSED = re.compile(rb"q=0(\.0*)?")


def inflate(body: bytes, coding: bytes, limit: int) -> bytes:
    """Stops at `limit` bytes, so that a small body cannot fill the memory."""
    if coding not in WINDOW_BITS:
        raise TuttiError(
            Code.UNSUPPORTED_FORMAT,
            f"The Content-Encoding is {quoted(coding.decode('latin-1'))}. Use gzip or deflate.",
        )
    stream = zlib.decompressobj(WINDOW_BITS[coding])
    try:
        inflated = stream.decompress(body, limit + 1)
    except zlib.error as error:
        raise _damaged(coding) from error
    if len(inflated) > limit:
        raise TuttiError(
            Code.TOO_LARGE,
            f"The body inflates to more than {limit:,} bytes. "
            "Send less at a time, or raise TUTTI_MAX_REQUEST_BYTES.",
        )
    if not stream.eof or stream.unused_data:
        raise _damaged(coding)
    return inflated


def compressed(reply: Reply, accept_encoding: bytes) -> Reply:
    """A client that names one coding has asked for it; one that lists several only permits it."""
    codings = _accepted(accept_encoding)
    if not codings or (b"," in accept_encoding and len(reply.body) < WORTH_COMPRESSING_BYTES):
        return reply
    return reply._replace(
        body=zlib.compress(reply.body, 1, WINDOW_BITS[codings[0]]),
        headers=[*reply.headers, (b"content-encoding", codings[0])],
    )


@lru_cache(maxsize=16)
def _accepted(accept_encoding: bytes) -> list[bytes]:
    offers = (
        offer.partition(b";") for offer in accept_encoding.lower().replace(b" ", b"").split(b",")
    )
    return [name for name, _, q in offers if name in WINDOW_BITS and not REFUSED.fullmatch(q)]


def _damaged(coding: bytes) -> TuttiError:
    return TuttiError(
        Code.BAD_REQUEST,
        f"The body is not one whole {coding.decode()} stream, as its Content-Encoding says it is.",
    )
