"""Answers HTTP and HTTPS requests from a HAR recording."""
