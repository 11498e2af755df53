"""The entry points that the manual shows. Import each from its own module."""
