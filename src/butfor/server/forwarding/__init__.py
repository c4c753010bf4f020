"""Passes stored spans and log records on to other OTLP backends."""
