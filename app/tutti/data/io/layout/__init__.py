"""Finding the table among a file's rows: its header, and the titles and totals around it."""
