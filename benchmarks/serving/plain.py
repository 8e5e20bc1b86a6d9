"""`tutti serve` without its fast path, so that uvicorn gives every request a task.

Run it as `python -m benchmarks.serving.plain serve`. Its children import this module again as they
start, so the change reaches them.
"""

from tutti.api.server.fast_path import FastPathProtocol
from tutti.cli import main

for hook in ("begin_request", "on_body", "end_request", "end_read"):
    delattr(FastPathProtocol, hook)

if __name__ == "__main__":
    main()
