"""From a dataset's folder to its feature store."""
