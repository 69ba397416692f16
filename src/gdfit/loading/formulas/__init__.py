"""Reads `data.formula` into a specification, without ever evaluating it."""
