"""`gdfit report` and `gdfit verify`: whether a change is better, and whether it reproduces."""
