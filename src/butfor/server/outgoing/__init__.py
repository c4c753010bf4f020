"""Requests to the destinations that an administrator has configured."""
