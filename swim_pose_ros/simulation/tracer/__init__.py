"""The ray tracer. Its functions use only scalars and tuples, so they compile for CUDA too."""
