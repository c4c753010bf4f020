"""The review queue, and people's labels."""
