"""Decides which actions to look up and when, and records what reconcilers find."""
