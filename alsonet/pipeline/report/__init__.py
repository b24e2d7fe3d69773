"""Tables as text, the paper's figures, and the results page."""
