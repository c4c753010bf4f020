"""Evaluators that need no model and no server, and the view of a run that they judge."""
