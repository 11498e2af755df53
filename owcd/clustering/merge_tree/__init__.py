"""The recipe behind ``MergeTreeCounter``, and behind the models that owcd 0.1.0 saved."""
