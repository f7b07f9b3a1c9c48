"""Each observer notes one kind of thing that requests do beside answering."""
