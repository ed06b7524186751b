"""The inference runtime, and the swimmer networks that ship with the package."""
