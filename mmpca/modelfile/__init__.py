"""What a trained model is, and checking, reading and writing its file."""
