"""The gate's steps, and what each is cached on."""
