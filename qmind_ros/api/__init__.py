"""Training and models for Python programs and notebooks. `qmind_ros` exports the names."""
