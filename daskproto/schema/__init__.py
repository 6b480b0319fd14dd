"""Working out what a table holds: the types of its text, its statistics, its roles and its encoder."""
