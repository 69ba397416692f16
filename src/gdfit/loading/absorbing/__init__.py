"""Fits categories of very many levels without a term for each level."""
