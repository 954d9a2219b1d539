"""Times tierup beside `helmfile template` and `apply`, and prints Markdown tables. Run it through scripts/bench.

A recipe's remote charts are downloaded; everything else stays on this machine.
"""

import argparse
import tempfile
from pathlib import Path

import alone
import beside
import cluster
import generate
from subject import Subject
from timing import Shell, table

CASES = ["builds", "patched", "fleet", "remote", "scale"]
CLUSTER_CASES = ["apply", "install"]
# It takes a quarter of an hour, and so runs only when it is named.
SLOW_CASE = "cluster-scale"


def recipe_for(given: Path | None, scratch: Path) -> Path:
    if given is None:
        given = scratch / "charts"
        generate.charts(given, 15)
    given = given.resolve()
    if given.is_file():
        return given
    if (given / "recipe.tier").exists():
        return given / "recipe.tier"
    generate.write(scratch / "charts.tier", generate.recipe_of(given))
    return scratch / "charts.tier"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("recipe", nargs="?", type=Path, help="a recipe, or a folder of charts (default: generated ones)")
    parser.add_argument("--set", action="append", default=[], metavar="PARAM=VALUE")
    parser.add_argument("-t", "--target")
    parser.add_argument("--case", action="append", choices=[*CASES, *CLUSTER_CASES, SLOW_CASE], help=f"repeatable (default: all that can run but {SLOW_CASE})")
    parser.add_argument("--plugins", type=Path, metavar="DIR", help="Helm's plugin folder with helm-diff, for apply and install")
    parser.add_argument("--patch", action="append", default=[], metavar="RELEASE", help="for the patched case")
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    cases = given.case or CASES + (CLUSTER_CASES if given.plugins else [])
    if set(cases) & set(CLUSTER_CASES) and not given.plugins:
        parser.error("apply and install need --plugins")
    options = [f"--set={param}" for param in given.set] + ([f"--target={given.target}"] if given.target else [])

    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for name in ("subject", "remote", "install", "scale", SLOW_CASE):
            (scratch / name).mkdir()
        subject = Subject(Shell(scratch / "subject"), recipe_for(given.recipe, scratch), options)
        if set(cases) - {"scale", SLOW_CASE}:
            table("Case", "tierup", "helmfile", "Ratio")
        if "builds" in cases:
            beside.builds(subject, given.runs)
        if "patched" in cases:
            beside.patched(subject, given.runs, given.patch)
        if "fleet" in cases:
            beside.fleet(subject, given.runs)
        if "remote" in cases:
            beside.remote(scratch / "remote", given.runs)
        if "apply" in cases:
            cluster.updates(subject, given.runs, given.plugins.resolve())
        if "install" in cases:
            cluster.first_install(Shell(scratch / "install"), given.plugins.resolve())
        if "scale" in cases:
            alone.scale(subject, scratch / "scale", given.runs)
        if SLOW_CASE in cases:
            cluster.scale(Shell(scratch / SLOW_CASE))


if __name__ == "__main__":
    main()
