"""What the text of a cell means, for one cell and for a whole column at once."""
