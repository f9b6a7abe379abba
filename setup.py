"""The build for pip, which colcon never runs: it runs CMakeLists.txt and packs the result."""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path(__file__).resolve().parent
# A CMake cache cannot be reused, because pip's build environment moves each time.
WORK = tempfile.TemporaryDirectory()


def install_with_cmake(build: Path, stage: Path) -> None:
    # Under build isolation the ROS wheels are in pip's overlay, not in sys.prefix.
    ros = Path(distribution("ros-ament-cmake").locate_file("../../..")).resolve()
    environment = dict(os.environ, AMENT_PREFIX_PATH=str(ros), CMAKE_PREFIX_PATH=str(ros))
    options = [
        "-GNinja",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DBUILD_TESTING=OFF",
        f"-DCMAKE_INSTALL_PREFIX={stage}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        f"-DPYTHON_EXECUTABLE={sys.executable}",
    ]
    subprocess.check_call(["cmake", "-S", SOURCE, "-B", build, *options], env=environment)
    subprocess.check_call(["cmake", "--build", build, "--target", "install"], env=environment)


def installed_files(stage: Path) -> list[Path]:
    """What CMake installed, less its by-products and the command, which setuptools installs."""
    return [
        file
        for file in sorted(stage.rglob("*"))
        if file.is_file()
        and file.suffix not in (".pyc", ".c")
        and file.parent.suffix != ".egg-info"
        and file.parent != stage / "bin"
    ]


class BuildInterfaces(build_ext):
    def run(self) -> None:
        stage = Path(WORK.name, "stage")
        install_with_cmake(Path(WORK.name, "build"), stage)
        site = next(stage.glob("lib/python*/site-packages"))
        data_files = self.distribution.data_files = []
        for file in installed_files(stage):
            ours = site in file.parents and (SOURCE / file.relative_to(site)).exists()
            if ours and (self.editable_mode or file.suffix == ".py"):
                continue
            if site in file.parents and not self.editable_mode:
                target = Path(self.build_lib, file.relative_to(site))
                target.parent.mkdir(parents=True, exist_ok=True)
                self.copy_file(str(file), str(target))
            else:
                data_files.append((str(file.parent.relative_to(stage)), [str(file)]))
        if self.editable_mode:  # setuptools skips data files in an editable install
            self.run_command("install_data")

    def get_outputs(self) -> list[str]:
        return []

    def get_output_mapping(self) -> dict[str, str]:
        return {}


setup(
    ext_modules=[Extension("qmind_ros._interfaces", [])],  # marks the wheel as binary
    data_files=[("share/qmind_ros", ["package.xml"])],  # turns install_data on
    cmdclass={"build_ext": BuildInterfaces},
)
