"""From videos to vectors: the pretrained networks, and a dataset's feature store."""
