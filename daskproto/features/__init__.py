"""One module for each kind of column: number, ordered, category, cyclic and location.

A *feature* is one clustered column, or the two of a location, together with all that its kind knows how to
do. `protocol.py` lists that, and `kinds.py` lists the kinds. No other code asks which kind it has.
"""
