"""The platform under test: a recipe, ways to edit it, and the same releases as a plain helmfile."""

import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timing import Shell

# Charts with a values schema refuse unknown keys, so the first of these that builds is used.
EDITABLE = ["podAnnotations.bench", "global.commonLabels.bench", "bench"]


def write_peer(folder: Path, state: dict[str, Any]) -> None:
    """helmfile looks for its keys at the start of a line, so the file cannot be JSON as a whole."""
    (folder / "peer.yaml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in state.items()))


@dataclass(frozen=True)
class Release:
    key: str
    # Its entry in a helmfile.
    spec: dict[str, Any]
    # The file of the bundle that holds it.
    file: str


@dataclass
class Subject:
    shell: Shell
    recipe: Path
    options: list[str]
    edits: int = 0

    def __post_init__(self) -> None:
        lock = self.recipe.with_name("tierup.lock")
        if lock.exists():
            shutil.copy(lock, self.shell.folder)
        self.overlay("")
        self.shell.output(*self.tierup("build", "-o", "first"))
        targets = json.loads(self.shell.output(*self.tierup("eval", "--json")))["targets"]
        if len(targets) != 1:
            sys.exit("pick one target with -t")
        [(self.target, evaluated)] = targets.items()
        [plan] = (self.shell.folder / "first").rglob("plan.json")
        entries = [entry for level in json.loads(plan.read_text())["levels"] for entry in level["releases"]]
        self.releases = [
            self.release(entry, evaluated["releases"][entry["name"]], plan.parent)
            for entry in entries
            if entry["name"] in evaluated["releases"]
        ]

    def release(self, entry: dict[str, Any], evaluated: dict[str, Any], bundle: Path) -> Release:
        values = self.shell.folder / f"values-{entry['name']}.yaml"
        values.write_text(json.dumps(evaluated["values"]))
        is_local = (evaluated["chart"] or "").startswith("/")
        spec = {
            "name": evaluated["name"],
            "namespace": evaluated["namespace"],
            "chart": evaluated["chart"] if is_local else str(bundle / entry["archive"]),
            "values": [str(values)],
            "apiVersions": entry["inputs"]["apis"],
            "kubeVersion": entry["inputs"]["kubernetes"],
        }
        return Release(entry["name"], spec, entry["file"])

    def tierup(self, *arguments: str) -> list[str]:
        return ["tierup", *arguments, *self.options]

    def overlay(self, text: str) -> None:
        (self.shell.folder / "recipe.tier").write_text(f'import "{self.recipe}"\n{text}\n')

    def peer(self, extra: dict[str, dict[str, Any]] | None = None) -> list[str]:
        """The command that renders the same releases, each with its `extra` keys."""
        releases = [{**release.spec, **(extra or {}).get(release.key, {})} for release in self.releases]
        write_peer(self.shell.folder, {"releases": releases})
        return ["helmfile", "-f", "peer.yaml", "template", "--skip-deps"]

    def editable_paths(self) -> dict[str, str]:
        def accepts(key: str, path: str) -> bool:
            self.overlay(self.amendment(key, path))
            return self.shell.attempt(*self.tierup("plan")).returncode == 0

        paths = {it.key: next((path for path in EDITABLE if accepts(it.key, path)), "") for it in self.releases}
        self.overlay("")
        return {key: path for key, path in paths.items() if path}

    def amendment(self, key: str, path: str) -> str:
        """A value that no cache has seen."""
        self.edits += 1
        return f'amend "{key}" {{ values.{path} = "edit-{self.edits}" }}'
