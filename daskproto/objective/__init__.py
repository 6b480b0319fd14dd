"""What a fit minimises: the scales and weights of the columns."""
