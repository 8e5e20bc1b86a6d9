"""What each kind of job does, inside the worker's child process."""
