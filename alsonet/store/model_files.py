"""The files of a model folder."""

CARD, WEIGHTS, TEACHER_WEIGHTS = "model.json", "model.safetensors", "teacher.safetensors"
NEIGHBOURS, PHRASEBOOK = "neighbours.safetensors", "phrasebook.safetensors"
README, TEXTS = "README.md", "texts.npz"  # captioning needs neither
SKIPPED = "skipped.txt"  # stands alone in the folder of a variant that the dataset cannot train
