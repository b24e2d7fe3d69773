"""Readers of captions and datasets, the corpus, and the generated sample."""
