"""Sources of rows. `opening.py` opens any of them, with the reader that `registry.py` gives for it."""
