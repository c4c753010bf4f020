"""Cases: what they hold, their files, and how one is made smaller."""
