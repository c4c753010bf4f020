"""What judges have spent, and their second opinions."""
