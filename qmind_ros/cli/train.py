"""`qmind train`: learn a model from labelled bags, and report how it does on held-out data."""

import argparse
from pathlib import Path

from qmind_ros.bags.outputs import check_output
from qmind_ros.cli.bag_arguments import add_bag_arguments, bag_sources
from qmind_ros.cli.progress import printable, progress_bar, show_notes
from qmind_ros.model.storage import load_model
from qmind_ros.model.task import read_task
from qmind_ros.training.options import TARGET_VARIANTS, VARIANTS, TrainOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_bag_arguments(parser, count="*")
    parser.add_argument("--task", type=Path, required=True, help="the task file")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="MODEL", help="the model file to write (.npz)"
    )
    parser.add_argument(
        "--report", type=Path, metavar="PAGE", help="default: .html beside the model"
    )
    parser.add_argument(
        "--from", type=Path, dest="old", metavar="MODEL", help="go on from this one, with more bags"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="the same seed gives the same model (default: 0)"
    )
    parser.add_argument(
        "--variant",
        metavar="NAME",
        help=f"train this one and compare none: {', '.join(VARIANTS)}; "
        f"with targets {', '.join(TARGET_VARIANTS)}",
    )
    parser.add_argument(
        "--no-forgetting", action="store_true", help="keep all evidence for the whole episode"
    )
    parser.add_argument("--jobs", type=int, metavar="N", help="cores to use (default: all)")
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="train on this Dask cluster, like tcp://HOST:8786"
    )


def run(arguments: argparse.Namespace) -> None:
    task = read_task(arguments.task)
    sources = bag_sources(arguments) if arguments.bags else []
    for path in filter(None, (arguments.out, arguments.report)):
        check_output(path, in_use=[arguments.task])
    old = load_model(arguments.old) if arguments.old else None
    options = TrainOptions(
        seed=arguments.seed,
        variant=arguments.variant,
        jobs=arguments.jobs,
        scheduler=arguments.scheduler,
        forgetting=not arguments.no_forgetting,
    )
    with progress_bar() as progress:
        # Imported here, so that --help and a mistake in the task file do not wait for numba.
        from qmind_ros.report.training_job import run_training

        result = run_training(
            sources, task, arguments.out, options, progress, arguments.report, old
        )
    show_notes(result.notes)
    written = " and ".join(str(path) for path in (result.model_path, result.report_path) if path)
    print(printable(f"{result.summary}\nWrote {written}."))
