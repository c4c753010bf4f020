"""Checks that stand between an agent and what it reads, does and says."""
