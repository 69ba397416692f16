"""What passes between stages: the design, the folds and the model, and their stored forms."""
