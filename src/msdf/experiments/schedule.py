"""Run a plan's trainings and evaluations side by side. Whatever is already on disk is not done again."""

import multiprocessing
import signal
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from graphlib import TopologicalSorter
from pathlib import Path
from queue import SimpleQueue

import torch

from msdf.bot import Bot
from msdf.dialog import Dialog
from msdf.evaluation.evaluate import answer_cases
from msdf.evaluation.replies import Answer, Case, load_answers, read_cases, save_answers
from msdf.experiments.plan import CONSTANT, MSDF, RETRIEVAL, ROWS, SKILLS, Plan, Row, slug
from msdf.experiments.untrained import constant_replies, retrieved_replies
from msdf.folder import ModelFolder
from msdf.training.recipe import Corpus
from msdf.training.reporting import console
from msdf.training.run import train

_UNTRAINED = {CONSTANT: constant_replies, RETRIEVAL: retrieved_replies}


@dataclass(frozen=True)
class _Job:
    run: Callable[[], object]
    needs: tuple[Path, ...] = ()


def run_plan(plan: Plan, workers: int | None = None) -> dict[str, list[Answer]]:
    """Each row's replies to all three skills."""
    jobs: dict[Path, _Job] = {}
    for row in sorted(ROWS, key=lambda row: row != MSDF):
        for skill in SKILLS:
            recipe = plan.fine_tuning(row, skill)
            needs: tuple[Path, ...] = ()
            if row.base:
                base = plan.pretraining(row.base)
                jobs[base.output], needs = _Job(partial(train, base, plan.output / "cache")), (base.output,)
            jobs[recipe.output] = _Job(partial(train, recipe, plan.output / "cache"), needs)
            needs = recipe.output, plan.fine_tuning(MSDF, skill).output
            jobs[_replies_path(plan, row.name, skill)] = _Job(partial(_answer, plan, row, skill), needs)
    for name in _UNTRAINED:
        jobs |= {
            _replies_path(plan, name, skill): _Job(partial(_answer_untrained, plan, name, skill)) for skill in SKILLS
        }
    _run(jobs, workers or (1 if torch.cuda.is_available() else torch.get_num_threads()))
    names = [*(row.name for row in ROWS), *_UNTRAINED]
    return {name: [a for skill in SKILLS for a in load_answers(_replies_path(plan, name, skill))] for name in names}


def _run(jobs: dict[Path, _Job], workers: int) -> None:
    order = TopologicalSorter({path: job.needs for path, job in jobs.items()})
    order.prepare()
    ended: SimpleQueue[Path | BaseException] = SimpleQueue()
    threads = max(1, torch.get_num_threads() // workers)
    # Leaving the block ends the workers, so an error or Ctrl-C stops them all at once.
    with multiprocessing.get_context("spawn").Pool(workers, _set_up_worker, (threads,)) as pool:
        for done in range(1, len(jobs) + 1):
            for path in order.get_ready():
                pool.apply_async(_do, (path, jobs[path]), callback=ended.put, error_callback=ended.put)
            if isinstance(result := ended.get(), BaseException):
                raise result
            order.done(result)
            console.print(f"{done}/{len(jobs)} {result}")


def _set_up_worker(threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(threads)
    console.quiet = True  # several bars would garble each other; each run has its TensorBoard log


def _do(path: Path, job: _Job) -> Path:
    if not path.is_file():  # a finished training is a folder, which checks that it is the same run
        job.run()
    return path


def _replies_path(plan: Plan, name: str, skill: str) -> Path:
    return plan.output / f"replies-{plan.limit or 'all'}" / f"{slug(name)}-{skill}.jsonl"


def _cases(corpora: list[Corpus], data: Path, limit: int | None = None) -> list[Case]:
    return [case for corpus in corpora for file in corpus.files(data) for case in read_cases(file, limit)]


def _answer(plan: Plan, row: Row, skill: str) -> None:
    recipe = plan.fine_tuning(row, skill)
    selector = ModelFolder.open(plan.fine_tuning(MSDF, skill).output).selector if row.selects else None
    bot = Bot(replace(ModelFolder.open(recipe.output), selector=selector), engine="torch")
    cases = _cases(recipe.stages[0].dev, plan.data, plan.limit)
    if row.reads_history_alone:  # or the correction of figures and pronouns would still read the knowledge
        cases = [case._replace(dialog=Dialog(messages=case.dialog.messages)) for case in cases]
    decoding = bot.decoding() if row.selects else bot.decoding(pool=1)
    save_answers(_replies_path(plan, row.name, skill), answer_cases(bot, cases, decoding, recipe.seed))


def _answer_untrained(plan: Plan, name: str, skill: str) -> None:
    stage = plan.fine_tuning(MSDF, skill).stages[0]
    cases = _cases(stage.dev, plan.data, plan.limit)
    replies = _UNTRAINED[name](_cases(stage.train, plan.data), cases)
    answers = (case.answered(reply, "quoted", slug(name)) for case, reply in zip(cases, replies, strict=True))
    save_answers(_replies_path(plan, name, skill), answers)
