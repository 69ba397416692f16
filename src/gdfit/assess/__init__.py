"""How good a fit is: scores, cross-validation, inference, a baseline and sweeps."""
