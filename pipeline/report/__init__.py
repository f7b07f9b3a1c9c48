"""A verdict -> the terminal, transcripts, JSON, JUnit, HTML and GitHub Actions."""
