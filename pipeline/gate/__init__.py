"""The gate's steps and commands: what runs when, and what is cached on what."""
