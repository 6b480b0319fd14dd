"""What a fit minimises: each column's scale and weight. docs/methods.md defines them."""
