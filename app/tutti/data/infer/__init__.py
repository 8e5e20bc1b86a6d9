"""Inferring the type and parsing rules of each column of an upload.

`schema.read_table` is the entry point. It profiles every column first, so that one column can
settle the decimal mark or date order of another, and then tries each type in turn.
"""
