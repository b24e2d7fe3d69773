"""The paper's experiments: what to train, decode and compare."""
