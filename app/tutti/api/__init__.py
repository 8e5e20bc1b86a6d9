"""The HTTP interface.

A request goes from `server` (uvicorn) to `middleware`, which authenticates and records it. A
prediction then goes to one of the `protocols`, and on to `tutti.serving`. Any other request goes to
FastAPI's `routes`, and on to `tutti.services`.
"""
