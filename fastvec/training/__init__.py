"""The life cycle that all models share: schedule, epochs, workers and progress."""
