"""The worker, which runs jobs: a light supervisor holds the lease, and its child does the work."""
