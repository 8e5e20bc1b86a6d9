"""The serving engine, which knows nothing of HTTP.

`registry` resolves a name to a version, `cache` loads it, and `dispatcher` predicts with it, on the
event loop or in a `thread_pool`. `memory` bounds what requests in flight hold, and `monitoring`
records them.
"""
