"""Long runs that look for lost work and leaks."""
