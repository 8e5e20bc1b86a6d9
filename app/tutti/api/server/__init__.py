"""The only code that knows uvicorn: starting it, limiting its connections, and a fast path."""
