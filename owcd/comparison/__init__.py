"""Tables over saved runs. Nothing here needs torch."""
