"""Scores, judges, feedback, replays, datasets and experiments."""
