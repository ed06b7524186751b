"""The demo's video, and the experiments of both source methods."""
