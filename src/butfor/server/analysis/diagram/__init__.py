"""Draws the part of a task that its outcome depends on."""
