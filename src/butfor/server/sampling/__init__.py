"""Tail sampling: keeps the tasks that matter whole, and thins the ordinary ones."""
