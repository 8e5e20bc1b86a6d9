"""What the service records about its requests: metrics, the access log, traffic and drift."""
