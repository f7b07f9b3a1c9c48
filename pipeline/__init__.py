"""hopgate: fails a PHP upgrade when the app's answers change."""

__version__ = "0.4.0"
