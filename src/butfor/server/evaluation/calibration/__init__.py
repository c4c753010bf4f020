"""People's labels, and how far each judge agrees with them."""
