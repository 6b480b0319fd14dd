"""Run benchmarks by name: python -m workflows.benchmarks quality --data FOLDER"""

import argparse
from pathlib import Path

from . import (
    cycle,
    defaults,
    filters,
    frames,
    ingest,
    interfaces,
    lakes,
    methods,
    papers,
    plans,
    quality,
    scale,
    segments,
    spark,
    speed,
    stores,
)
from .measuring import quieten

MODULES = (
    frames,
    spark,
    speed,
    defaults,
    segments,
    quality,
    papers,
    ingest,
    methods,
    scale,
    interfaces,
    cycle,
    stores,
    plans,
    filters,
    lakes,
)
BENCHMARKS = {
    function.__name__.replace("_", "-"): function for module in MODULES for function in module.BENCHMARKS
}


def parse_options() -> argparse.Namespace:
    listing = "\n".join(f"  {name:16}{function.__doc__}" for name, function in BENCHMARKS.items())
    parser = argparse.ArgumentParser(epilog=listing, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="+", choices=BENCHMARKS, metavar="NAME")
    parser.add_argument("--data", type=Path, help="the folder of public tables that docs/benchmarks.md lists")
    parser.add_argument("--release", type=Path, help="a checkout of another release, to compare with")
    parser.add_argument("--size", type=float, default=1.0, help="a factor on every generated table's rows")
    parser.add_argument("--figures", type=Path, default=Path("docs/images"), help="where charts go")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    quieten()
    for name in options.names:
        benchmark = BENCHMARKS[name]
        print(f"\n## {name}: {benchmark.__doc__}\n")
        benchmark(options)


if __name__ == "__main__":
    main()
