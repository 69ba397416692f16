"""Tells when the first pass has lost digits, and wins them back from the rows."""
