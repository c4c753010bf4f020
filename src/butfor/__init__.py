"""Observability for LLM agents that shows cause, not only order."""
