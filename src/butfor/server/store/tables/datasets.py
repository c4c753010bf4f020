"""Datasets, their versions and their cases."""
