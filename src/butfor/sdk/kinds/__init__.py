"""Each kind of step: its fields, and the attributes that they become."""
