"""Actions: who proposed, who allowed, what was sent and what the user was told."""
