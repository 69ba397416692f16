"""All of Matplotlib."""
