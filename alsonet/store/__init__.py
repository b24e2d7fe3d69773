"""The files that stages hand on: features, corpus and examples."""
