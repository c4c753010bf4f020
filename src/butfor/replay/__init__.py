"""Runs an agent again with its calls answered from the record, and with one thing changed."""
