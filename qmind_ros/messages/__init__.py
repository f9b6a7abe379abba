"""Results as ROS messages, for nodes and written bags alike."""
