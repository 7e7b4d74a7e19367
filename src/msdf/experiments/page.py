"""The results page and its plot."""

import platform
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from string import Template

import torch
from matplotlib.figure import Figure

from msdf.evaluation.replies import Answer
from msdf.evaluation.report import RESAMPLES, Estimate, Report
from msdf.experiments.claims import PAPER, check_claims
from msdf.experiments.plan import FINE_TUNING, MSDF, PHASES, ROWS, SELECTOR, SKILLS, Plan
from msdf.files import replacing, write_text
from msdf.folder import ModelFolder

_TEXT = Path(__file__).with_name("page.md")
_SIZE_NOTES = {
    "small": """\
- **Size.** The transformers have 2+2 layers of 128 (DialoGPT 4, in one stack), where the paper's have 12+12 of 768.
  No pretrained layers fit that width, so every row starts from the same pretrained character embeddings alone.
  BERT-GPT then differs from MSDF with history alone only in its post-norm layers, and in having no selector.
- **Optimiser and masks.** To make use of so little time, all rows train with Muon, and with causal masks, which let a
  dialog's turns share one encoding. `--size paper` uses AdamW with Table 3's settings, and attends both ways.""",
    "paper": """\
- **Start.** The transformers start from the pretrained model that the pre-training recipe names, which need not be
  the paper's DialoGPT. Training ends with its time, not with Table 3's epochs.""",
}


def write_page(plan: Plan, answers: Mapping[str, Sequence[Answer]], path: Path) -> None:
    reports = {name: Report(own) for name, own in answers.items()}
    plot = path.with_suffix(".png")
    _plot(reports, plot)
    claims = [
        [claim.text, "" if claim.paper is None else str(claim.paper), _estimate(claim.here, 2), claim.verdict]
        for claim in check_claims(reports)
    ]
    minutes, skills = plan.row_minutes, reports[MSDF.name].skills
    text = Template(_TEXT.read_text(encoding="utf-8")).substitute(
        options=f"--size {plan.size} --minutes {minutes:g}" + (f" --limit {plan.limit}" if plan.limit else ""),
        machine=torch.cuda.get_device_name() if torch.cuda.is_available() else _processor(),
        results=_table(
            ["System", "SCORE", "F1", "BLEU-1/2", "DISTINCT-1/2", *(f"F1, {skill}" for skill in skills)],
            (_result_row(name, report) for name, report in reports.items()),
        ),
        plot=plot.name,
        claims=_table(["Claim", "Paper", "Here", "Verdict"], claims),
        paper=_table(
            ["System", "SCORE", "F1", "BLEU-1/2", "DISTINCT-1/2"],
            (
                [name, f"{row[0]:.3f}", f"{row[1]:.2f}", _pair(*row[2:4]), _pair(*row[4:])]
                for name, row in PAPER.items()
            ),
        ),
        turns=", ".join(f"{figures['turns']:,} for {skill}" for skill, figures in skills.items()),
        size_notes=_SIZE_NOTES[plan.size],
        minutes=f"{minutes:g}",
        first_phase=f"{PHASES[0] * minutes:.3g}",
        second_phase=f"{PHASES[1] * minutes:.3g}",
        fine_tuning=f"{FINE_TUNING * minutes:.3g}",
        selector=f"{SELECTOR * minutes:.3g}",
        pretraining=", ".join(f"`{corpus.path}`" for corpus in plan.pretraining("msdf").stages[0].train),
        weights=_table(["System", "Weights, knowledge model"], _weight_rows(plan)),
        resamples=f"{RESAMPLES:,}",
        signature=answers[MSDF.name][0].signature,
    )
    write_text(path, text)


def _result_row(name: str, report: Report) -> list[str]:
    summary = report.summary()
    return [
        name,
        _estimate(Estimate.of(report.samples["score"]), 3),
        _estimate(Estimate.of(report.samples["f1"]), 1),
        _pair(summary["bleu1"], summary["bleu2"]),
        _pair(summary["distinct1"], summary["distinct2"]),
        *(f"{figures['f1']:.1f}" for figures in report.skills.values()),
    ]


def _weight_rows(plan: Plan) -> Iterable[list[str]]:
    for row in ROWS:
        weights = ModelFolder.open(plan.fine_tuning(row, SKILLS[0]).output).generator.weights()
        yield [row.name, f"{sum(weight.size for weight in weights.values()) / 1e6:.2f} million"]


def _processor() -> str:
    return f"{torch.get_num_threads()} cores of {torch.cpu.get_capabilities().get('cpu_name') or platform.machine()}"


def _estimate(estimate: Estimate, digits: int) -> str:
    return "{:.{digits}f} ({:.{digits}f} to {:.{digits}f})".format(*estimate, digits=digits)


def _pair(first: float, second: float) -> str:
    return f"{first:.3f} / {second:.3f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _plot(reports: Mapping[str, Report], path: Path) -> None:
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    scores = [Estimate.of(report.samples["score"]) for report in reports.values()]
    errors = [[max(0, s.value - s.low) for s in scores], [max(0, s.high - s.value) for s in scores]]
    axes.barh(list(reports), [score.value for score in scores], xerr=errors, color="#7fa6d1", label="Here, on dev")
    axes.scatter(
        [row[0] for row in PAPER.values()], list(PAPER), color="#c0392b", marker="D", label="Paper, on test set B"
    )
    axes.invert_yaxis()
    axes.set_xlabel("SCORE (F1/100 + BLEU-1 + BLEU-2), with 95% intervals")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    with replacing(path) as draft:
        figure.savefig(draft, format="png", dpi=110)
