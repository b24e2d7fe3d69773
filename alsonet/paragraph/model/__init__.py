"""The paragraph network, and its folder."""
