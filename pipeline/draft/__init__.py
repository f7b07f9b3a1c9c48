"""An app's files or a HAR -> a request file."""
