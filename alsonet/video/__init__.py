"""Video files: their frames, seeking and limits. No network runs here."""
