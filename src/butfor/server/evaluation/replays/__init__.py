"""What a replay needs, and what replays have shown."""
