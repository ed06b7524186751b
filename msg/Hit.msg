# One match of the key pose.
builtin_interfaces/Time stamp  # Of the source frame.
uint32 frame                   # From 0 within the clip.
float64 time_s                 # Since the clip's first frame. A stroke's may lie between frames.
string swimmer
float64[4] box                 # Half-open x0, y0, x1, y1 in pixels of the whole picture.
float64 log_likelihood
float64 score                  # From 0 to 1. It ranks hits, and is no calibrated probability.
bool mirrored                  # Whether the swimmer faces the other way from the first template.
int8 heading                   # 1 right, -1 left, 0 unknown.
string arm                     # near, far, both or unknown.
string stroke                  # The stroke that this event belongs to; empty where unknown.
