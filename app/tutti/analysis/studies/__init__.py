"""The analyses that run as jobs of their own. `run.py` dispatches to a module for each kind."""
