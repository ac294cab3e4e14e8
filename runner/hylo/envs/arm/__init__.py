"""A two-link arm in MuJoCo, with a reaching scene and a table scene."""
