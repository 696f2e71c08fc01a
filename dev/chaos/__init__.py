"""Runs two queries on the test cluster through random faults, and checks that nothing is lost."""
