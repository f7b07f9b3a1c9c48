"""Sends the requests and keeps the raw answers."""
