"""A log line for each request, without its query, headers or body."""

import logging

LINES_PER_SECOND = 100

log = logging.getLogger("tutti.requests")


class AccessLog:
    """Logs at most `LINES_PER_SECOND` requests for each status.

    The metrics still count every request, and a failure is never crowded out by successes.
    """

    def __init__(self) -> None:
        self._written: dict[int, int] = {}
        self._renew_at = 0.0

    def should_log(self, status: int, now: float) -> bool:
        """Count a request against its status's limit, and return whether it is within it."""
        if now > self._renew_at:
            self._written, self._renew_at = {}, now + 1
        written = self._written.get(status, 0)
        if written >= LINES_PER_SECOND:
            return False
        self._written[status] = written + 1
        return True

    def write(
        self, request_id: bytes, method: str, route: str, path: str, status: int, seconds: float
    ) -> None:
        """Log one request. Health checks are logged at the debug level."""
        fields = {
            "request_id": request_id.decode(),
            "method": method,
            "route": route,
            # Only a path that worked is known to hold nothing but stored names.
            "path": path if status < 300 else None,
            "status": status,
            "ms": round(seconds * 1e3, 3),
        }
        probe = route in ("/healthz", "/readyz")
        level = logging.DEBUG if probe else logging.WARNING if status >= 500 else logging.INFO
        log.log(level, "request", extra=fields)
