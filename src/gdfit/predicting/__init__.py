"""A model on new rows: predictions with their intervals, and scores."""
