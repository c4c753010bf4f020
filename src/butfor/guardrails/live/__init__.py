"""Guardrails at work in a running application."""
