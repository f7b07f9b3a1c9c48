"""What a replay keeps, and the formats in which it is stored."""
