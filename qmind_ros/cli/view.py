"""`qmind view`: one page in the browser, to look at bags and to label them."""

import argparse
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

from qmind_ros.bags.source import BagSource, unpacking_once
from qmind_ros.bags.survey import survey_layout
from qmind_ros.cli.bag_arguments import add_bag_arguments, bag_sources
from qmind_ros.cli.init import propose_task
from qmind_ros.errors import QmindError
from qmind_ros.model.storage import load_model
from qmind_ros.model.task import parse_task, read_task
from qmind_ros.viewer.pictures import Pictures
from qmind_ros.viewer.server import open_server
from qmind_ros.viewer.workspace import Workspace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser)
    parser.add_argument(
        "--task", type=Path, help="default: the model's, or what `init` would write"
    )
    parser.add_argument("--model", type=Path, help="show what this model believes and decides")
    parser.add_argument("--port", type=int, default=0, help="default: any that is free")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(arguments: argparse.Namespace) -> None:
    sources = bag_sources(arguments)
    if any(each.intent is not None for each in sources):
        raise QmindError("=INTENT would hide the labels that you make. Leave it out.")
    with unpacking_once(sources) as bags, closing(Pictures()) as pictures:
        workspace = _workspace(arguments, bags)
        server, address = open_server(workspace, pictures, arguments.port)
        with workspace, suppress(KeyboardInterrupt):
            print(f"Open {address}\nLabels are saved as you go. Ctrl-C stops.", flush=True)
            if not arguments.no_browser:
                # In a thread, because a terminal's browser holds on until it is closed.
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            server.serve_forever()


def _workspace(arguments: argparse.Namespace, bags: list[BagSource]) -> Workspace:
    model = load_model(arguments.model) if arguments.model else None
    if model and not arguments.task:
        return Workspace(bags, model.task, model.layout, model.task.intents, model)
    task = read_task(arguments.task) if arguments.task else parse_task(propose_task(bags), "init")
    intents = task.intents if arguments.task else ()
    return Workspace(bags, task, survey_layout(bags, task), intents, model)
