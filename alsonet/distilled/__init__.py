"""All of `alsonet-distilled`: its lessons, its network, its objective and its decoder."""
