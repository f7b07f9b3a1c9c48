"""Several runs of the old app -> normalizers for what varies between them."""
