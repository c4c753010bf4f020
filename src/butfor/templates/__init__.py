"""Prompt templates, for the server and the SDK. They fill in values and run no code."""
