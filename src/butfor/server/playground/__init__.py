"""Runs a prompt on the operator's models."""
