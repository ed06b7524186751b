"""A track's activity, stroke and stroke phase over time."""
