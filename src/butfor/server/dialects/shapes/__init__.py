"""The formats of providers and frameworks, which turn up inside the attributes of any dialect."""
