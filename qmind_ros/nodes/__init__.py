"""All that imports rclpy."""
