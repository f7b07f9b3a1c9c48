"""What can be told of an app's PHP code without running it."""
