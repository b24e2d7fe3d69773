"""ALSO-Net: a video captioner that writes all the words of a caption at once."""
