"""What the command line calls, for use from Python. Import each from its own module."""
