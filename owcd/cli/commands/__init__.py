"""One module for each command.

A module's docstring is its help. It defines ``add_arguments(parser)`` and ``run(arguments)``, and
imports what is heavy inside ``run``, so that ``owcd --help`` starts at once.
"""
