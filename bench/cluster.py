"""The cases that are timed beside `helmfile apply`, on the test cluster with nodes."""

import random
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import generate
import recipes
from beside import report
from subject import Subject
from timing import Cost, Shell, growth_row, growth_table, interleaved

ROOT = Path(__file__).resolve().parent.parent
# Where charts take a label or an annotation.
RENDERED = ["podAnnotations.bench", "commonLabels.bench", "additionalLabels.bench", "global.podAnnotations.bench",
            "master.annotations.bench", "operator.annotations.bench", "controller.podAnnotations.bench"]


@contextmanager
def running(shell: Shell) -> Iterator[None]:
    script = str(ROOT / "scripts/cluster.sh")
    shell.output("env", "NODE=1", script, "up", str(shell.cluster))
    try:
        yield
    finally:
        shell.output(script, "down", str(shell.cluster))


def helmfile(bundle: Path, plugins: Path, *arguments: str) -> list[str]:
    return ["env", f"HELM_PLUGINS={plugins}", "helmfile", "-f", str(bundle), *arguments]


def is_rendered(subject: Subject, key: str, path: str) -> bool:
    """helmfile would skip a value that the chart does not render."""
    subject.overlay(subject.amendment(key, path))
    return f"edit-{subject.edits}" in subject.shell.attempt(*subject.tierup("render", "-r", key)).stdout


def updates(subject: Subject, runs: int, plugins: Path) -> None:
    """`tierup apply` starts from the recipe, and so builds. helmfile gets the built bundle."""
    shell, apply = subject.shell, subject.tierup("apply")
    with running(shell):
        shell.output(*apply)
        [plan] = (shell.folder / "bundle").rglob("plan.json")
        peer = helmfile(plan.with_name("helmfile.yaml"), plugins, "apply")

        def unchanged() -> float:
            return statistics.median(shell.seconds(*apply) for _ in range(15))

        ours, theirs = interleaved(runs, [unchanged, lambda: shell.seconds(*peer)])
        report("Apply, no change", ours, theirs)

        rows: list[list[float]] = []
        for release in subject.releases:
            path = next((path for path in RENDERED if is_rendered(subject, release.key, path)), None)
            if path is None:
                continue
            alone = helmfile(plan.with_name(release.file), plugins, "sync", "-l", f"name={release.spec['name']}")
            rows.append([])
            for command in (apply, peer, alone):
                subject.overlay(subject.amendment(release.key, path))
                if command is not apply:
                    shell.output(*subject.tierup("build"))
                rows[-1].append(shell.seconds(*command))
            subject.overlay("")
            shell.output(*apply)
        ours, theirs, synced = map(statistics.median, zip(*rows))
        report(f"Apply, one value changed, median of {len(rows)} releases", ours, theirs)
        report("The same, beside a sync of that release alone", ours, synced)


def first_install(shell: Shell, plugins: Path, count: int = 40) -> None:
    """Each release needs up to two earlier ones, and its pod takes 1 to 20 seconds to start."""
    chance, recipe = random.Random(0), ""
    chains: list[int] = []
    for number in range(count):
        needs = chance.sample(range(number), min(number, chance.randint(0, 2)))
        delay = chance.randint(1, 20)
        chains.append(delay + max((chains[needed] for needed in needs), default=0))
        names = ", ".join(f'"r{needed}"' for needed in needs)
        recipe += (
            f'release r{number} {{ chart = "{ROOT}/tests/scenarios/common/part", needs = [{names}]\n'
            f'  values = {{ image = "web", annotations."sim.test/delay" = "{delay}" }} }}\n'
        )
    generate.write(shell.folder / "recipe.tier", recipe)
    shell.output("tierup", "build")
    times = []
    for command in (["tierup", "apply"], helmfile(shell.folder / "bundle/helmfile.yaml", plugins, "apply")):
        with running(shell):
            times.append(shell.seconds(*command))
    report(f"First install of {count} generated releases", times[0], times[1])
    report("The same, beside the delays of its longest chain", times[0], max(chains))


def life_cycle(shell: Shell, count: int) -> dict[str, Cost]:
    """Of releases without pods, which two cores could not schedule by the thousand."""
    text = recipes.releases(count).replace("./charts/chart-2", "./charts/settings")
    generate.write(shell.folder / "recipe.tier", text)
    shell.remove("cache", "bundle")
    shell.output("tierup", "build")
    with running(shell):
        costs = {"first `apply`": shell.cost("tierup", "apply"), "`status`": shell.cost("tierup", "status")}
        costs["`apply`, no change"] = shell.cost("tierup", "apply")
        generate.write(shell.folder / "recipe.tier", text.replace("values.replicas = 2,", "values.replicas = 0,"))
        costs["`apply`, one value"] = shell.cost("tierup", "apply")
        costs["`destroy`"] = shell.cost("tierup", "destroy", "--yes", "--allow", "crd-deleted")
    return costs


def fleet_status(shell: Shell, count: int) -> Cost:
    """All targets look at one empty cluster."""
    generate.write(shell.folder / "recipe.tier", recipes.targets(count))
    shell.remove("cache", "bundle")
    shell.output("tierup", "build")
    with running(shell):
        return shell.cost("tierup", "status", "-t", "*")


def scale(shell: Shell, releases: int = 1000, targets: int = 500) -> None:
    recipes.small_charts(shell.folder / "charts")
    growth_table("Command")
    growth_row(f"{targets} targets", "`status`", fleet_status(shell, targets // 10), fleet_status(shell, targets))
    tenth, full = life_cycle(shell, releases // 10), life_cycle(shell, releases)
    for command in full:
        growth_row(f"{releases:,} releases", command, tenth[command], full[command])
