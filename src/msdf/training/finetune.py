"""The recipe that goes on from a trained model with a user's own dialogs."""

from collections.abc import Sequence
from pathlib import Path

from msdf.corpora import read_dialogs
from msdf.errors import validated
from msdf.training.recipe import Recipe

# A few dialogs need many passes to leave a mark, and many need few.
_REPLIES_TO_SEE, _FEWEST_EPOCHS, _MOST_EPOCHS = 3000, 3, 40


def finetune_recipe(
    files: Sequence[Path], output: Path, model: str, dev: Sequence[Path], epochs: float | None, seed: int
) -> Recipe:
    replies = sum(message.role == "assistant" for file in files for d in read_dialogs(file) for message in d.messages)
    stage = {
        "train": [{"path": str(file), "turns": "bot"} for file in files],
        "dev": [str(file) for file in dev],
        "epochs": min(max(_REPLIES_TO_SEE / max(replies, 1), _FEWEST_EPOCHS), _MOST_EPOCHS)
        if epochs is None
        else epochs,
        "batch_tokens": 2048,
        "learning_rate": 6e-4,
        "warmup": 0.1,
    }
    recipe = validated(Recipe, {"output": output, "data": ".", "start": model, "seed": seed, "stages": [stage]})
    recipe.check_files()
    return recipe
