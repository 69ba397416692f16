"""What each stage writes and prints. The CLI and the API use the same functions."""
