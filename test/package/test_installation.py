"""An installation has all that the launch files and the docs name.

QMIND_PREFIX names a colcon install space to check; otherwise this checks the one in use.
"""

import ast
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import qmind_ros

SOURCE = Path(__file__).parents[2]
NODES = ["belief_node", "decision_node", "monitor_node", "trainer_node"]
LAUNCH_FILES = sorted((SOURCE / "launch").glob("*.launch.py"))
MANIFEST = ElementTree.parse(SOURCE / "package.xml").getroot()
DEPENDENCIES = {tag.text for tag in MANIFEST if tag.tag in ("depend", "exec_depend")}


@pytest.fixture(scope="module")
def prefix():
    named = [os.environ.get("QMIND_PREFIX"), *os.environ.get("AMENT_PREFIX_PATH", "").split(":")]
    prefixes = map(Path, filter(None, [*named, sys.prefix]))
    return next(each for each in prefixes if (each / "share/qmind_ros").is_dir())


def calls(file, name):
    nodes = ast.walk(ast.parse(file.read_text()))
    return [n for n in nodes if isinstance(n, ast.Call) and getattr(n.func, "id", "") == name]


@pytest.mark.parametrize("file", LAUNCH_FILES, ids=lambda file: file.name)
def test_all_that_a_launch_file_names_is_installed(prefix, file):
    share = prefix / "share/qmind_ros"
    assert (share / "launch" / file.name).is_file()
    for call in calls(file, "Node"):
        named = {word.arg: getattr(word.value, "value", None) for word in call.keywords}
        if named["package"] == "qmind_ros":
            assert os.access(prefix / "lib/qmind_ros" / named["executable"], os.X_OK)
        else:
            assert named["package"] in DEPENDENCIES
    for call in calls(file, "PathJoinSubstitution"):
        start, *rest = call.args[0].elts
        if "share" in ast.unparse(start).lower():
            assert share.joinpath(*(part.value for part in rest)).is_file()
    for verb in re.findall(r'"ros2", "(\w+)"', file.read_text()):
        assert f"ros2{verb}" in DEPENDENCIES


def test_an_installed_node_runs_from_anywhere(prefix, ros):
    node = ros.run(prefix / "lib/qmind_ros/decision_node")
    assert node.wait() == 1
    assert "No model was given" in node.output


def test_the_installed_command_runs_from_anywhere(prefix, tmp_path):
    done = subprocess.run([prefix / "bin/qmind", "--help"], cwd=tmp_path, capture_output=True)
    assert b"replay" in done.stdout


def test_both_builds_have_one_version():
    assert MANIFEST.findtext("version") == qmind_ros.__version__


@pytest.mark.parametrize("node", NODES)
def test_the_config_file_and_the_docs_have_every_parameter(prefix, node):
    assert os.access(prefix / "lib/qmind_ros" / node, os.X_OK)
    options = importlib.import_module(f"qmind_ros.nodes.{node}").OPTIONS
    config = yaml.safe_load((SOURCE / "config/nodes.yaml").read_text())
    assert config[f"/**/{node}"]["ros__parameters"] == {o.name: o.default for o in options}
    reference = (SOURCE / "docs/ros.md").read_text()
    assert [option.name for option in options if f"`{option.name}`" not in reference] == []


def test_no_test_module_skips_while_it_is_imported():
    """With Jazzy's launch_testing plugin, one that does leaves pytest with no tests at all."""
    for file in (SOURCE / "test").rglob("*.py"):
        assert not re.search(r"^\S.*pytest\.(importorskip|skip)\(", file.read_text(), re.M), file


def test_no_two_test_modules_share_a_name():
    """That plugin also imports each by its bare name, and stops at a second one."""
    names = [file.name for file in (SOURCE / "test").rglob("test_*.py")]
    assert len(names) == len(set(names))
