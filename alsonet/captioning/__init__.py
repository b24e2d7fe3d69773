"""`Captioner`, and its parts."""
