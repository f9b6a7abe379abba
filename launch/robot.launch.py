"""Read intent on a robot: `ros2 launch qmind_ros robot.launch.py model:=model.npz`."""

from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description():
    share = FindPackageShare("qmind_ros")
    namespace = LaunchConfiguration("namespace")
    clock = {"use_sim_time": ParameterValue(LaunchConfiguration("use_sim_time"), value_type=bool)}
    model = {"model": ParameterValue(LaunchConfiguration("model"), value_type=str)}
    # With a name, a node gets `model` under that name, and so after any /** block of a file.
    shared = {
        "namespace": namespace,
        "parameters": [LaunchConfiguration("params_file"), model, clock],
        "respawn": LaunchConfiguration("respawn"),
        "respawn_delay": 1.0,
        "output": "screen",
    }
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="The file that `qmind train` wrote."),
            DeclareLaunchArgument("namespace", default_value="qmind", description="Of the nodes."),
            DeclareLaunchArgument(
                "params_file",
                default_value=PathJoinSubstitution([share, "config", "nodes.yaml"]),
                description="The other parameters of the nodes.",
            ),
            DeclareLaunchArgument("use_sim_time", default_value="false", description="Use /clock."),
            DeclareLaunchArgument(
                "respawn", default_value="false", description="Restart a node that dies."
            ),
            DeclareLaunchArgument("rviz", default_value="false", description="Open rviz2."),
            Node(package="qmind_ros", executable="belief_node", name="belief_node", **shared),
            Node(package="qmind_ros", executable="decision_node", name="decision_node", **shared),
            Node(package="qmind_ros", executable="monitor_node", name="monitor_node", **shared),
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=namespace,
                arguments=["-d", PathJoinSubstitution([share, "resource", "qmind.rviz"])],
                parameters=[clock],
                remappings=[("/qmind/markers", "markers")],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
