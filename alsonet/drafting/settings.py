"""What `alsonet draft` does unless it is told otherwise."""

DRAFTER = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
PROMPT = "Describe what happens in one short sentence."
CAPTIONS, FRAMES = 5, 3  # a clip
