"""Sheets, groups.csv and predictions.csv, each turned into edits."""
