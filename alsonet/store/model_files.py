"""The files of a model folder."""

CARD, WEIGHTS, TEACHER_WEIGHTS = "model.json", "model.safetensors", "teacher.safetensors"
NEIGHBOURS, PHRASEBOOK = "neighbours.safetensors", "phrasebook.safetensors"
README, TEXTS, LEARNED = "README.md", "texts.npz", "learned.json"  # captioning needs none
VALIDATION = "validation.json"  # the score that README.md gives
SKIPPED = "skipped.txt"  # stands alone in the folder of a variant that the dataset cannot train
