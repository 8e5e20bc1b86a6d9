"""Decompress request bodies and compress responses."""

import io
import re
import zlib
from functools import lru_cache, partial

from tutti.api.messages import RawRequest, RawResponse
from tutti.errors import Code, TuttiError, quoted
from tutti.inference.budget import checkpoint, reserve
from tutti.inference.chunked_json import OPENS_AS_JSON
from tutti.serving.dispatcher import Dispatcher

WINDOW_BITS = {b"gzip": 16 + zlib.MAX_WBITS, b"deflate": zlib.MAX_WBITS}
GZIP_MAGIC = b"\x1f\x8b"
STEP_BYTES = 2**12
"""This much inflates to 4 MiB at most."""
WORTH_COMPRESSING_BYTES = 2**14
REFUSED = re.compile(rb"q=0(\.0*)?")


async def inflate_on_thread(
    dispatcher: Dispatcher, request: RawRequest, model: str, body: bytes, coding: bytes = b"gzip"
) -> bytes:
    """Decompress a prediction's body, which is then limited as if it had come uncompressed."""
    limit = min(dispatcher.limits.max_request_bytes, dispatcher.limits.max_inflated_bytes)
    work = partial(inflate, body, coding, limit)
    return await dispatcher.offload(request, model, work, size=len(body))


def inflate(body: bytes, coding: bytes, limit: int) -> bytes:
    """Decompress a body in steps, each counted against the request, up to `limit` bytes."""
    if coding not in WINDOW_BITS:
        raise TuttiError(
            Code.UNSUPPORTED_FORMAT,
            f"The Content-Encoding is {quoted(coding.decode('latin-1'))}. Use gzip or deflate.",
        )
    stream, inflated = zlib.decompressobj(WINDOW_BITS[coding]), io.BytesIO()
    for start in range(0, len(body), STEP_BYTES):
        checkpoint()
        rest = body[start : start + STEP_BYTES]
        while rest:
            if stream.eof:  # A gzip file may have several members.
                stream = zlib.decompressobj(WINDOW_BITS[coding])
            try:
                reserve(inflated.write(stream.decompress(rest)))
            except zlib.error as error:
                raise _damaged(coding) from error
            rest = stream.unused_data
        if inflated.tell() > limit:
            raise TuttiError(
                Code.TOO_LARGE,
                f"The body inflates to more than {limit:,} bytes. "
                "Send less at a time, or raise TUTTI_MAX_REQUEST_BYTES.",
            )
    if not stream.eof:
        raise _damaged(coding)
    return inflated.getvalue()


def is_gzipped_json(body: bytes) -> bool:
    """Whether `body` is a gzip file whose content starts as JSON does."""
    try:
        start = zlib.decompressobj(WINDOW_BITS[b"gzip"]).decompress(body[:STEP_BYTES], STEP_BYTES)
    except zlib.error:
        return False
    return OPENS_AS_JSON.match(start) is not None


def compress_response(response: RawResponse, accept_encoding: bytes) -> RawResponse:
    """Return the response compressed, if `Accept-Encoding` makes that worthwhile.

    A client that names one coding has asked for it. One that lists several only permits it, and
    gets a small body uncompressed.
    """
    codings = _accepted(accept_encoding)
    if not codings or (b"," in accept_encoding and len(response.body) < WORTH_COMPRESSING_BYTES):
        return response
    return response._replace(
        body=zlib.compress(response.body, 1, WINDOW_BITS[codings[0]]),
        headers=[*response.headers, (b"content-encoding", codings[0])],
    )


@lru_cache(maxsize=16)
def _accepted(accept_encoding: bytes) -> list[bytes]:
    offers = (
        offer.partition(b";") for offer in accept_encoding.lower().replace(b" ", b"").split(b",")
    )
    return [name for name, _, q in offers if name in WINDOW_BITS and not REFUSED.fullmatch(q)]


def _damaged(coding: bytes) -> TuttiError:
    return TuttiError(
        Code.BAD_REQUEST, f"The body is not a whole {coding.decode()} stream. Send it again."
    )
