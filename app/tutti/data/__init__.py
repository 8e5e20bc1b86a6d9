"""From files and requests to the matrix that models read, in four stages.

`cells` parses one cell, `io` finds the table in a file, `infer` decides each column's type and
parsing rules, and `encoding` turns typed columns into features. `table` holds the typed table, and
`series` applies the rules of `cells` to a whole column at once.
"""
