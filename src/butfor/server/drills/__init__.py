"""Drills: a symptom to investigate with the explanation hidden, timed and marked."""
