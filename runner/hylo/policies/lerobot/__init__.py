"""A LeRobot checkpoint as a policy."""
