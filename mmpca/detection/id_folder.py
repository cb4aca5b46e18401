"""Its data set is now in `instances`."""
