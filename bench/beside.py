"""The cases that are timed beside `helmfile template`."""

import functools
import http.server
import re
import statistics
import threading
from pathlib import Path

import generate
from subject import Subject, write_peer
from timing import Shell, duration, interleaved, row


def report(case: str, ours: float, theirs: float) -> None:
    row(case, duration(ours), duration(theirs), f"{theirs / ours:.1f}x")


def cold(shell: Shell, build: list[str]) -> float:
    shell.remove("cache", "bundle")
    return shell.seconds(*build)


def builds(subject: Subject, runs: int) -> None:
    shell, build, peer = subject.shell, subject.tierup("build"), subject.peer()
    paths = subject.editable_paths()
    edits: dict[str, list[float]] = {key: [] for key in paths}
    diffs: dict[str, list[float]] = {key: [] for key in paths}

    def unchanged() -> float:
        return statistics.median(shell.seconds(*build) for _ in range(15))

    def edit_each() -> float:
        for key, path in paths.items():
            subject.overlay(subject.amendment(key, path))
            diffs[key].append(shell.seconds(*subject.tierup("diff")))
            subject.overlay(subject.amendment(key, path))
            edits[key].append(shell.seconds(*build))
            subject.overlay("")
            shell.seconds(*build)
        return 0

    theirs, first, again, _ = interleaved(
        runs, [lambda: shell.seconds(*peer), lambda: cold(shell, build), unchanged, edit_each]
    )
    report(f"Cold, {len(subject.releases)} releases", first, theirs)
    for case, times, sides in [("One value edited", edits, 1), ("Diff of one edited value", diffs, 2)]:
        medians = {key: statistics.median(each) for key, each in times.items()}
        slowest = max(medians, key=medians.__getitem__)
        report(f"{case}, median of {len(medians)} releases", statistics.median(medians.values()), sides * theirs)
        report(f"{case}, slowest ({slowest})", medians[slowest], sides * theirs)
    report("No change", again, theirs)


def patched(subject: Subject, runs: int, keys: list[str]) -> None:
    """Patches the first Deployment of each of these releases; by default, of the first two with one."""
    shell, overlay, extra = subject.shell, "", {}
    for key in keys or [release.key for release in subject.releases]:
        manifests = shell.output(*subject.tierup("render", "-r", key))
        found = re.search(r"^kind: Deployment\nmetadata:\n((?:[ #].*\n|\n)+)", manifests, re.M)
        if found and (keys or len(extra) < 2):
            metadata = dict(re.findall(r'^  (name|namespace): "?([\w.-]+)', found[1], re.M))
            patch = f'{{ kind = "Deployment", name = "{metadata["name"]}", merge = {{ spec.revisionHistoryLimit = 3 }} }}'
            overlay += f'amend "{key}" {{ patches = [{patch}] }}\n'
            document = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata}
            extra[key] = {"strategicMergePatches": [{**document, "spec": {"revisionHistoryLimit": 3}}]}
    subject.overlay(overlay)
    peer = subject.peer(extra)
    ours, theirs = interleaved(runs, [lambda: cold(shell, subject.tierup("build")), lambda: shell.seconds(*peer)])
    report(f"Cold, {' and '.join(extra)} patched", ours, theirs)
    subject.overlay("")


def fleet(subject: Subject, runs: int, size: int = 30) -> None:
    if subject.target != "default":
        return
    shell, paths = subject.shell, list(subject.editable_paths().items())
    pairs = [[paths[(2 * number + offset) % len(paths)] for offset in (0, 1)] for number in range(size)]
    targets = [", ".join(subject.amendment(*edit) for edit in pair) for pair in pairs]
    subject.overlay("".join(f"target t{number} {{ {body} }}\n" for number, body in enumerate(targets)))
    peer, ours, theirs = subject.peer(), [], 0.0
    for number in range(size):
        theirs += shell.seconds(*peer)
        if number % max(1, size // runs) == 0:
            ours.append(cold(shell, subject.tierup("build")))
    report(f"Cold, {size} targets that differ in two releases each", statistics.median(ours), theirs)
    subject.overlay("")
    shell.remove("bundle")


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


def remote(folder: Path, runs: int, count: int = 40) -> None:
    shell, served = Shell(folder), folder / "repository"
    generate.charts(folder / "sources", count)
    shell.output("helm", "package", "-d", str(served), *map(str, (folder / "sources").iterdir()))
    shell.output("helm", "repo", "index", str(served))
    with Server(("127.0.0.1", 0), functools.partial(QuietHandler, directory=str(served))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, names = f"http://127.0.0.1:{server.server_port}", [f"chart-{number}" for number in range(count)]
        lines = [f'release {name} {{ repo = "{url}", chart = "{name}" }}\n' for name in names]
        (folder / "recipe.tier").write_text("".join(lines))
        specs = [{"name": name, "chart": f"bench/{name}", "version": "1.0.0"} for name in names]
        state = {"repositories": [{"name": "bench", "url": url}], "apiVersions": ["chart-0.example.com/v1"]}
        write_peer(folder, {**state, "releases": specs})

        def ours() -> float:
            shell.remove("tierup.lock")
            return cold(shell, ["tierup", "build"])

        def theirs() -> float:
            shell.remove("peer-cache")
            return shell.seconds("helmfile", "-f", "peer.yaml", "template")

        report(f"Cold, {count} generated charts from a repository", *interleaved(runs, [ours, theirs]))

        row(f"`outdated` of those {count}", duration(statistics.median(shell.seconds("tierup", "outdated") for _ in range(runs))), "", "")
        fleets = {
            "1,000 releases": "".join(f'release r{number} {{ repo = "{url}", chart = "{names[number % count]}" }}\n' for number in range(1000)),
            "500 targets": "".join(lines) + "".join(f"target t{number} {{}}\n" for number in range(500)),
        }
        for size, recipe in fleets.items():
            (folder / "recipe.tier").write_text(recipe)
            cost = shell.cost("tierup", "outdated")
            row(f"`outdated` of {size}", f"{duration(cost.seconds)}, {cost.megabytes:.0f} MB", "", "")

        generate.pad_index(served / "index.yaml", megabytes=30)
        (folder / "recipe.tier").write_text(lines[0])
        costs = []
        for _ in range(runs):
            shell.remove("tierup.lock", "cache")
            costs.append(shell.cost("tierup", "lock"))
        seconds, megabytes = statistics.median(it.seconds for it in costs), max(it.megabytes for it in costs)
        row("`lock` against a 30 MB index", f"{duration(seconds)}, {megabytes:.0f} MB", "", "")
        server.shutdown()
