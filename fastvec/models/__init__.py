"""The models: their settings, and which rows feed the training step."""
