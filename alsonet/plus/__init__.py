"""All of `alsonet-plus`: its phrasebook of training captions, and its decoder `consensus`."""
