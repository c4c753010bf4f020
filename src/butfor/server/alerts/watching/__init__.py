"""What each kind of rule sees now, and what it would have seen in the past."""
