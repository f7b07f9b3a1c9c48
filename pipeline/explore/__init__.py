"""Finds requests by using the old app."""
