"""How tierup grows with its input, and what each command costs."""

import os
import statistics
from pathlib import Path

import recipes
from recipes import Recipe
from subject import Subject
from timing import Cost, Shell, duration, growth_row, growth_table, row, table


# A name, the full size, and the recipe.
SHAPES: list[tuple[str, int, Recipe]] = [
    ("releases", 1000, recipes.releases),
    ("targets", 500, recipes.targets),
    ("releases with webhooks", 300, recipes.with_webhooks),
    ("releases that call each other", 300, recipes.calling),
    ("releases with a warning each", 1000, recipes.with_findings),
    ("releases for Flux", 1000, recipes.for_output(recipes.FLUX, recipes.releases)),
    ("releases for Argo CD", 1000, recipes.for_output(recipes.ARGO_CD, recipes.releases)),
    ("targets for Flux", 500, recipes.for_output(recipes.FLUX, recipes.targets)),
    ("targets for Argo CD", 500, recipes.for_output(recipes.ARGO_CD, recipes.targets)),
]


def commands(shell: Shell, runs: int, release: str, options: list[str]) -> dict[str, float]:
    """On a built bundle with a warm cache."""
    lines = {
        "plan": ["plan", *options],
        "diff": ["diff", *options],
        "eval --json": ["eval", "--json", *options],
        "explain RELEASE": ["explain", release, *options],
        "render -r RELEASE": ["render", "-r", release, *options],
        "lock": ["lock", *options],
        "verify": ["verify"],
        "fmt": ["fmt", "copy.tier"],
    }
    # fmt rewrites what a recipe imports, and that may be the user's.
    own = (shell.folder / "recipe.tier").read_text()
    (shell.folder / "copy.tier").write_text(recipes.releases(15) if own.startswith("import") else own)
    return {name: statistics.median(shell.seconds("tierup", *line) for _ in range(runs)) for name, line in lines.items()}


def scale(subject: Subject, folder: Path, runs: int) -> None:
    shell = Shell(folder)
    recipes.small_charts(folder / "charts")
    subject.shell.output(*subject.tierup("build"))
    columns = {
        f"{len(subject.releases)} releases": commands(subject.shell, runs, subject.releases[0].key, subject.options)
    }
    growth_table("Build")
    for noun, size, recipe in SHAPES:
        costs: dict[str, list[Cost]] = {"cold": [], "no change": []}
        for count in (size // 10, size):
            (folder / "recipe.tier").write_text(recipe(count) + "\n")
            shell.remove("cache", "bundle")
            costs["cold"].append(shell.cost("tierup", "build"))
            # Or the kernel, still storing that bundle, would take a core from the next builds.
            os.sync()
            warm = sorted((shell.cost("tierup", "build") for _ in range(runs)), key=lambda it: it.seconds)
            costs["no change"].append(warm[len(warm) // 2])
        for build, (tenth, full) in costs.items():
            growth_row(f"{size:,} {noun}", build, tenth, full)
        if recipe in (recipes.releases, recipes.targets):
            columns[f"{size:,} {noun}"] = commands(shell, runs, "r2", [])
    table("Command", *columns)
    for name in next(iter(columns.values())):
        row(f"`{name}`", *(duration(column[name]) for column in columns.values()))
