"""What the user asks for by name. These may write into the app, or replace the pin."""
