"""Evaluators, the rules that run them, and their scores."""
