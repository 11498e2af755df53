"""From a folder of photos and a few labels to named classes, a report and sorted folders."""
