"""Models that judge runs, and give second opinions."""
