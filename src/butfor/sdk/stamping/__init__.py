"""Puts a prompt's version on the model calls that used it, whichever library records them."""
