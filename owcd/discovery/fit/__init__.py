"""From photos and labels to features, bursts, a model and the checks on it."""
