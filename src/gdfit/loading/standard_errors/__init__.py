"""The pass for robust and clustered standard errors."""
