"""The way of an ended span to the server: cleaning, the spool on disk and the sending thread."""
