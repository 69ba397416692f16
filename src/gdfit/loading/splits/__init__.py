"""Decides which fold, span of time or hold-out each row belongs to."""
