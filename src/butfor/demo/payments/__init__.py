"""The payments service: a process of its own, with a database of its own. It knows nothing of Butfor."""
