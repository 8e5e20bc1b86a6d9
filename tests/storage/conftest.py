from tests.support.homes import queue, services, settings

__all__ = ["queue", "services", "settings"]
