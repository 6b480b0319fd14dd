"""Working out what a table holds: its statistics, its levels and their orders, and each column's role."""
