"""Sends the requests, and observes what each one does."""
