"""Whether cost stays level up to a million episodes, and whether 2,000 calls stay in flight.

python benchmarks/scale.py [--only sizes | flight] [--flags '--cluster local:2']

Each is one whole `wardround run`, from the import to the summary, checked as in throughput.py.
"""

import argparse

from throughput import HEADER, Load, measure, mock

SIZES = ((2_000, 10), (20_000, 10), (100_000, 10))
"""Cases and repeats, alike in work for each episode. A million such questions would pass the
size limit of a case file."""
IN_FLIGHT, LATENCY, WAVES = 2000, 5, 20


def sizes(flags: str) -> None:
    print(HEADER.format("Episodes"))
    with mock() as port:
        for cases, repeats in SIZES:
            cost = measure("wardround", port, Load("questions", cases, 64, repeats, flags))
            print(cost.row(f"{cost.calls:,}"), flush=True)


def flight(flags: str) -> None:
    with mock(LATENCY) as port:
        cost = measure("wardround", port, Load("questions", IN_FLIGHT * WAVES, IN_FLIGHT, 1, flags))
    print(
        f"{cost.calls:,} calls of {LATENCY} s, {IN_FLIGHT:,} at a time: {cost.wall:.1f} s, which "
        f"is {LATENCY * WAVES / cost.wall:.1%} of the ideal rate, in {cost.megabytes:.0f} MB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("sizes", "flight"))
    parser.add_argument("--flags", default="", help="More for `wardround run`.")
    asked = parser.parse_args()
    for part in (sizes, flight):
        if asked.only in (None, part.__name__):
            part(asked.flags)


if __name__ == "__main__":
    main()
