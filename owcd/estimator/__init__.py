"""What `CategoryDiscovery` learns, and its stored form. `methods` and `stored` need no torch."""
