"""Reviewing a change: what it did to the results, and whether they reproduce."""
