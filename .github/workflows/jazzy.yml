# Builds with colcon on a system ROS, and runs every test there, the launch files' included.
name: Jazzy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  build-and-test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container: ros:jazzy
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/qmind_ros
          persist-credentials: false

      - name: Install dependencies, as in docs/install.md
        run: |
          apt-get update
          apt-get install -y python3-venv
          rosdep update --rosdistro jazzy
          rosdep install --from-paths src --ignore-src --rosdistro jazzy -y
          python3 -m venv --system-site-packages /opt/qmind_venv
          /opt/qmind_venv/bin/pip install "numpy<2" "numba>=0.68,<0.69" "rosbags>=0.11.9,<0.12" threadpoolctl plotly py-trees
          echo /opt/qmind_venv/bin >> "$GITHUB_PATH"

      - name: Build
        run: |
          source /opt/ros/jazzy/setup.bash
          colcon build --event-handlers console_direct+

      - name: Test
        run: |
          source install/setup.bash
          # The launch tests skip themselves where launch_ros is missing. Here that is a failure.
          python3 -c "import launch_ros"
          export QMIND_PREFIX="$PWD/install/qmind_ros"
          cd src/qmind_ros
          python3 -m pytest -ra
