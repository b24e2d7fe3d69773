"""Draft captions with a general video-language model, for ALSO-Net to learn from."""
