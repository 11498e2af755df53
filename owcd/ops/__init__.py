"""Pure tensor functions. Import each from its own module."""
