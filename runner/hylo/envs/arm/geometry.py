"""The measures of the planar arm and its scenes, which simulators, policies and pictures share."""

HZ = 20
RADIANS_PER_ACTION = 0.05

# In metres.
UPPER, LOWER = 0.3, 0.25
TARGET_RADIUS, PAD_RADIUS = 0.02, 0.035
