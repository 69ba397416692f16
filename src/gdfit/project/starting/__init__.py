"""`gdfit init` and `gdfit use`: a pipeline in a repository, and its table."""
