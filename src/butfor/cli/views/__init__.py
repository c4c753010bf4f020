"""How the server's replies look in a terminal. Commands import these only when they run."""
