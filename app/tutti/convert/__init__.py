"""Converts trees that other libraries fitted into Tutti's stored form."""
