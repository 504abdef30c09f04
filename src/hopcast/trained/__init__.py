"""The model file, and a trained model's answers."""
