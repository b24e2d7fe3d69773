"""From long videos and their sentences to a corpus and features."""
