"""Run a bot over a corpus, through the same turn that users get."""

from collections.abc import Iterable
from importlib.metadata import version
from itertools import tee

from msdf import __version__
from msdf.bot import Bot
from msdf.config import Decoding
from msdf.evaluation.replies import Answer, Case
from msdf.files import fingerprint
from msdf.folder import WEIGHTS
from msdf.knowledge.base import Knowledge


def answer_cases(
    bot: Bot, cases: Iterable[Case], decoding: Decoding, seed: int, knowledge: Knowledge | None = None
) -> list[Answer]:
    settings = signature(bot, decoding, seed)
    cases, ahead = tee(cases)
    replies = zip(cases, bot.turns((case.dialog for case in ahead), knowledge, seed, decoding), strict=True)
    return [case.answered(reply.text, reply.kind, settings, reply.facts) for case, reply in replies]


def signature(bot: Bot, decoding: Decoding, seed: int) -> str:
    """All that decides a score, in one line. Scores with different signatures are not the same measurement."""
    folder, config = bot.folder, bot.folder.generator.config
    selects = folder.selector and decoding.selector_weight
    parts = {
        "msdf": __version__,
        "generator": fingerprint(folder.generator.path / WEIGHTS)[:8],
        "selector": fingerprint(folder.selector.path / WEIGHTS)[:8] if folder.selector and selects else False,
        "matcher": bool(decoding.grounding or config.meaning) and fingerprint(bot.matcher.files.path / WEIGHTS)[:8],
        "masks": config.masks,
        "cues": config.cues,
        "engine": bot.engine.name,
        **decoding.model_dump(),
        "seed": seed,
        "words": f"rjieba-{version('rjieba')}",
    }
    return "|".join(
        f"{key}:{('off', 'on')[value] if isinstance(value, bool) else value}" for key, value in parts.items()
    )
