"""Fetches prompts, and stamps their versions on model calls."""
