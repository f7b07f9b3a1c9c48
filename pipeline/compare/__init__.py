"""Two recordings and some rules -> a verdict."""
