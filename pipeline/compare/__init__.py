"""Two recordings and some normalizers -> a verdict."""
