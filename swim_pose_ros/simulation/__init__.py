"""The pool renderer that serves training, tests and the demo.

World coordinates are metres: x along the lanes from one end wall, y across them from one side
wall, and z up from the water surface. Colours are RGB in [0, 1].
"""
