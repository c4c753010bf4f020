"""Prompts, their versions and labels, and what became of the runs that used them."""
