"""What each release should use."""
