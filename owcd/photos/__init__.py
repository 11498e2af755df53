"""Scan a folder of photos, and read its images and labels. Nothing here imports torch."""
