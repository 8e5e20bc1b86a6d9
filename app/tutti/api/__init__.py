"""The HTTP service: routes, wire formats and the guards in front of them."""
