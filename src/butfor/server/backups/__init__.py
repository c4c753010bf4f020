"""Backups of a running server, and what a restore needs to go forward from one."""
