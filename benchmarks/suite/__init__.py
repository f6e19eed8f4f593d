"""Test problems with known indices, for the accuracy benchmark."""
