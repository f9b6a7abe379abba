"""Play a bag to the nodes: `ros2 launch qmind_ros replay.launch.py model:=model.npz bag:=BAG`."""

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription


def generate_launch_description():
    robot = PathJoinSubstitution([FindPackageShare("qmind_ros"), "launch", "robot.launch.py"])
    namespace = LaunchConfiguration("namespace")

    def ours(name):
        return PathJoinSubstitution(["/", namespace, name])

    # The belief node answers only once its kernels are ready, so the bag's start is not missed.
    get_state = [ours("belief_node/get_state"), "lifecycle_msgs/srv/GetState"]
    wait = ExecuteProcess(cmd=["ros2", "service", "call", *get_state], output="log")
    # A bag recorded beside running nodes holds their outputs, which would mix with the new ones.
    results = ("belief", "heartbeat", "decision", "commitment", "active", "question", "markers")
    outputs = [ours(name) for name in results]
    options = ["--clock", "200", "--delay", "2", "--rate", LaunchConfiguration("rate")]
    options += ["--exclude-topics", *outputs]
    play = ExecuteProcess(
        cmd=["ros2", "bag", "play", LaunchConfiguration("bag"), *options], output="screen"
    )

    def on_exit(event, context):
        if context.is_shutdown:
            return None
        return play if event.action is wait and event.returncode == 0 else Shutdown()

    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="The file that `qmind train` wrote."),
            DeclareLaunchArgument("bag", description="The bag to play."),
            DeclareLaunchArgument("rate", default_value="1.0", description="The speed of play."),
            RegisterEventHandler(OnProcessExit(on_exit=on_exit)),
            IncludeLaunchDescription(
                PythonLaunchDescriptionSource(robot),
                launch_arguments=[
                    ("model", LaunchConfiguration("model")),
                    ("use_sim_time", "true"),
                ],
            ),
            wait,
        ]
    )
