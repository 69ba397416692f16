"""The first pass over the rows, which is all that most tables need."""
