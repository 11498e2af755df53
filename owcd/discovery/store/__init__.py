"""The discovery folder on the disk."""
