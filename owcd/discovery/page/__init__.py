"""The markup, style and scripts that are joined into report.html."""
