"""Caption metrics and their intervals."""
