"""Measure the playbooks against the bare API and two peers. This overwrites the lab's cloud: use `make bench`."""

import argparse
import sys
import tempfile
from pathlib import Path

from tests.lab.layout import Lab, LabError

from .bench import TINY, Bench, Sizes
from .cases import CASES
from .contenders import Contenders
from .report import chart, figures_table, goals_table
from .results import Results

DISTANT = "-distant"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument(
        "cases", nargs="*", help=f"{', '.join(CASES)}, each also with {DISTANT}; without any, show the kept results"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--peer-rounds", type=int, default=sys.maxsize, help="run the slow peers in only so many rounds"
    )
    parser.add_argument("--tiny", action="store_true", help="use tiny sizes, to test the benchmarks themselves")
    parser.add_argument("--chart", type=Path, help="write an SVG of all kept results here")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name.removesuffix(DISTANT) not in CASES]:
        parser.error(f"no case is called {unknown[0]}; there are {', '.join(CASES)}, each also with {DISTANT}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    lab = Lab.find()
    if not lab:
        raise LabError("there is no lab; use `make bench`")
    results = Results(lab.directory / ("results-tiny.json" if arguments.tiny else "results.json"))
    sizes = TINY if arguments.tiny else Sizes()
    with tempfile.TemporaryDirectory() as directory:
        for name in arguments.cases:
            contenders = Contenders(lab, Path(directory))
            bench = Bench(
                lab, contenders, results, sizes, arguments.rounds, arguments.peer_rounds, name.endswith(DISTANT)
            )
            CASES[name.removesuffix(DISTANT)](bench)
    rows = [row for row in results.rows() if row in results.fresh or not arguments.cases]
    print(figures_table(results, rows), goals_table(results, rows), sep="\n\n")
    if arguments.chart:
        arguments.chart.write_text(chart(results))


if __name__ == "__main__":
    try:
        main()
    except LabError as error:
        sys.exit(f"bench: {error}")
