"""A seeded run of random faults against three instances. `scripts/chaos` starts it."""
