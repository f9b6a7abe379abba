"""Train once: `ros2 launch qmind_ros train.launch.py bags:="bags/*" task:=task.yaml out:=m.npz`.

With no `bags`, the trainer stays up and serves the action `train`.
"""

from launch.actions import DeclareLaunchArgument
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchDescription

ARGUMENTS = {
    "bags": ("", "Bags or patterns, each BAG or BAG=INTENT, with commas between them."),
    "task": ("task.yaml", "The task file."),
    "out": ("model.npz", "The model file to write."),
    "seed": ("0", "The same seed gives the same model."),
}


def generate_launch_description():
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    values = {name: ParameterValue(LaunchConfiguration(name), value_type=str) for name in ARGUMENTS}
    return LaunchDescription(
        [
            *declarations,
            DeclareLaunchArgument("namespace", default_value="qmind", description="Of the node."),
            Node(
                package="qmind_ros",
                executable="trainer_node",
                namespace=LaunchConfiguration("namespace"),
                parameters=[values],
                output="screen",
            ),
        ]
    )
