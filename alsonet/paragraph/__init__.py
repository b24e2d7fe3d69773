"""The paragraph captioner of Table 4: VLTinT, with and without the action predictor."""
