"""Maps stored spans again, after an upgrade has changed what the dialects read."""
