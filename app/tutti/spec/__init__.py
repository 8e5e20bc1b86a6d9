"""What travels over the wire: requests, responses and ensemble specs."""
