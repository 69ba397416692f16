"""How good a fit is: scores, inference, notes and a baseline."""
