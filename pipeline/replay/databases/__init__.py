"""Reads what was written to a database service, from its log of changes."""
