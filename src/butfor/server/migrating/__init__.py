"""Moves the installation in a data folder to a cluster."""
