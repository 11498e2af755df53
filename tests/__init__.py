"""A package of its own, since a dependency installs one called ``tests`` that would win."""
