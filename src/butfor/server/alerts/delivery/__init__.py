"""Destinations, and the way of a notice to them."""
