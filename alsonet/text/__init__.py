"""From captions to a corpus."""
