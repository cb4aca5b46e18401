"""Running a trained model: loading, inference and export."""
