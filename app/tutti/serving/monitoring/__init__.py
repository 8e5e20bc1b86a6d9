"""What the service notes about its own work: metrics, request logs and traffic."""
