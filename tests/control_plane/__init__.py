"""A package, so that the control plane stops after the last of these tests."""
