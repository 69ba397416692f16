"""The objective, the update rules, the descent loop, the exact solution and the model."""
