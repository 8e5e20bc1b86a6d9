"""A plan and a table in, a compiled model out. Each method has its own file."""
