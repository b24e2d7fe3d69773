"""`alsonet-plus`: choose the caption that the training clips which look alike would agree with."""
