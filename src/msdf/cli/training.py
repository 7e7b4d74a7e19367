"""`msdf train`, `msdf finetune` and `msdf reproduce`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from msdf.errors import needs_extra

Data = Annotated[Path | None, Option(help="The data folder.", show_default="the recipe's")]
Settings = Annotated[list[str] | None, Option("--set", help="Change a key, as in stages.0.epochs=2. Repeatable.")]


def train(
    recipe: Annotated[Path, Argument(help="A TOML recipe.")],
    data: Data = None,
    output: Annotated[Path | None, Option(help="The model folder to write.", show_default="runs/<recipe>")] = None,
    settings: Settings = None,
) -> None:
    """Run a recipe and write a model folder. Run it again to resume."""
    from msdf.training.recipe import load_recipe

    checked = load_recipe(recipe, settings or (), data=data, output=output)
    with needs_extra("train", "Training"):
        from msdf.training import run
    _announce(run.train(checked))


def finetune(
    dialogs: Annotated[list[Path], Argument(help="Your dialogs, in any supported format.")],
    output: Annotated[Path, Option(help="The model folder to write.")] = Path("runs/finetuned"),
    model: Annotated[str, Option(help="The model to go on from.")] = "starter",
    dev: Annotated[list[Path] | None, Option(help="Other dialogs, which pick the best checkpoint.")] = None,
    epochs: Annotated[float | None, Option(help="Passes over the dialogs.", show_default="3 to 40, by size")] = None,
    seed: Annotated[int, Option(help="Makes the result repeatable.")] = 0,
) -> None:
    """Teach the starter, or another model, your own dialogs."""
    from msdf.training.finetune import finetune_recipe

    recipe = finetune_recipe(dialogs, output, model, dev or (), epochs, seed)
    with needs_extra("train", "Fine-tuning"):
        from msdf.training import run
    _announce(run.train(recipe))


def reproduce(
    data: Annotated[Path, Option(help="The data folder.")] = Path("data"),
    size: Annotated[str, Option(help="small, for a laptop, or paper, for a GPU.")] = "small",
    minutes: Annotated[float | None, Option(help="Training time for each row.", show_default="by size")] = None,
    recipes: Annotated[Path, Option(help="The folder of the paper's recipes.")] = Path("recipes/paper"),
    output: Annotated[Path, Option(help="Where models and replies are kept.")] = Path("runs/results"),
    report: Annotated[Path, Option(help="The page to write. Its plot goes beside it.")] = Path("docs/results.md"),
    limit: Annotated[int | None, Option(min=1, help="Score only the first turns of each skill.")] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Runs at a time.", show_default="one a core, or one on a GPU")
    ] = None,
    settings: Settings = None,
) -> None:
    """Train and score every row of the paper's results table. Run it again to resume."""
    with needs_extra("paper", "Reproducing the paper"):
        from msdf.experiments.page import write_page
        from msdf.experiments.plan import Plan
        from msdf.experiments.schedule import run_plan

    plan = Plan(recipes, data, output, size, minutes, limit, tuple(settings or ()))
    write_page(plan, run_plan(plan, jobs), report)
    print(report)


def _announce(folder: Path) -> None:
    if os.environ.get("RANK", "0") == "0":  # one line, however many processes trained
        print(folder)
