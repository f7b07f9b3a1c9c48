"""JSON or jsonnet -> a checked model -> a fingerprint."""
