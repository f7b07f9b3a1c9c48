"""What hopgate must know of Composer: its files, its constraints and its settings."""
