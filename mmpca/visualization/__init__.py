"""Pictures and pages that show predictions and results."""
