"""The parts of a training run: its starting weights, what is trained before it, and its timing."""
