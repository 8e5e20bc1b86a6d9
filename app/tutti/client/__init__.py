"""The Python client. It loads no server library."""
