"""Answers about runs, put together from the stores and the analysis."""
