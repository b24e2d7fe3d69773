"""The paragraph network's losses and recipe."""
