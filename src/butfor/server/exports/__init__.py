"""Runs, spans and metrics as files, made piece by piece."""
