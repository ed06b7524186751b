# Where one swimmer was tracked, with or without a skeleton: T frames, flattened row by row.
uint8 FREESTYLE=0
uint8 BACKSTROKE=1
uint8 BUTTERFLY=2
uint8 BREASTSTROKE=3
uint8 GLIDE=4
uint8 DIVE=5
uint8 TURN=6
uint8 REST=7

string swimmer
string stroke         # The stroke swum most; empty where unknown.
int64[] frames        # T
float64[] times_s     # T
float64[] head_px     # T, 2
float64[] pelvis_px   # T, 2
float64[] confidence  # T; from 0 to 1, and 0 where the position is interpolated.
uint8[] activity      # T; the constants above.
