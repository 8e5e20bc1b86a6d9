"""Child processes, which keep heavy or risky work away from the process that asks for it."""
