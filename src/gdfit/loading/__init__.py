"""Rows of any number in; a small factor for each fold, and a bounded sample, out."""
