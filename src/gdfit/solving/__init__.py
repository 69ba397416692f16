"""The descent: its objective, its rules and its loop."""
