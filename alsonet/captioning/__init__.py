"""The parts of `Captioner` and of `alsonet caption`."""
