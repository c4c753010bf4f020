"""What replays have shown."""
