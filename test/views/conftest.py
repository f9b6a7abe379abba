from support.ros import ros  # noqa: F401
