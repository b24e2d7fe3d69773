"""The pretrained networks that turn frames and sentences into vectors."""
