"""The app in a sandbox: its support files, its server, and what it finds when it calls out."""
