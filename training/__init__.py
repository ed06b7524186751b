"""Trains and exports the swimmer networks. See docs/training.md."""
