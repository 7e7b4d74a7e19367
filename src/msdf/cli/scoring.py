"""`msdf score`, `msdf evaluate` and `msdf compare`."""

from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Context, Option

from msdf.cli import options
from msdf.cli.display import LABELS, emit, figure, table, tracked
from msdf.dialog import Kind
from msdf.errors import InputError
from msdf.files import json_line, read_lines


def score(
    predictions: Annotated[Path, Argument(help="One reply a line. An empty line is an empty reply.")],
    references: Annotated[Path, Argument(help="The true replies, line for line.")],
    segmented: Annotated[bool, Option("--segmented", help="Keep the files' own word splits.")] = False,
    json: options.Json = False,
) -> None:
    """Score two text files with the competition's metrics."""
    from msdf.corpora.splits import join_words
    from msdf.evaluation import metrics
    from msdf.text.wording import has_chinese
    from msdf.text.words import split_words

    def words(line: str) -> list[str]:
        return line.split() if segmented else split_words(join_words(line) if has_chinese(line) else line)

    said, wanted = read_lines(predictions), read_lines(references)
    while len(wanted) > len(said) and not wanted[-1].strip():
        wanted.pop()
    while len(said) > len(wanted) and not said[-1].strip():
        said.pop()
    if len(said) != len(wanted) or not wanted:
        raise InputError(f"{predictions} has {len(said)} lines and {references} has {len(wanted)}: they must pair up")
    figures = metrics.score([*map(words, said)], [*map(words, wanted)])
    emit(
        [json_line(figures)]
        if json
        else table([[LABELS[name], figure(name, value)] for name, value in figures.items()])
    )


def evaluate(
    context: Context,
    files: Annotated[list[Path], Argument(help="Corpora with the bot's true replies.")],
    knowledge: options.KnowledgeFiles = None,
    exclude: options.Exclude = None,
    limit: Annotated[int | None, Option(min=1, help="Score only the first turns of each file.")] = None,
    output: Annotated[Path | None, Option(help="Keep the replies in this file, for `msdf compare`.")] = None,
    json: options.Json = False,
    model: options.Model = None,
    seed: Annotated[int, Option(help="Another seed gives other samples.")] = 0,
    engine: options.Engine = None,
    threads: options.Threads = None,
    pool: options.Pool = None,
    temperature: options.Temperature = None,
    top_k: options.TopK = None,
    top_p: options.TopP = None,
    selector_weight: options.SelectorWeight = None,
    agreement_weight: options.AgreementWeight = None,
    grounding: options.Grounding = None,
) -> None:
    """Reply to every bot turn of the corpora, and score that."""
    from msdf.evaluation.evaluate import answer_cases
    from msdf.evaluation.replies import read_cases, save_answers
    from msdf.evaluation.report import Report

    options.check_output(output, [*files, *(knowledge or ())])
    cases, facts = (
        [case for file in files for case in read_cases(file, limit)],
        options.load_knowledge(knowledge, exclude),
    )
    bot, decoding = options.load_bot(context, len(cases))
    answers = answer_cases(bot, tracked(cases, "Replying"), decoding, seed, facts)
    if output:
        save_answers(output, answers)
    summary = Report(answers).summary()
    emit([json_line(summary)] if json else _summary_lines(summary))


def _summary_lines(summary: dict[str, Any]) -> list[str]:
    names = [name for name in LABELS if name != "score"]
    rows = [["skill", "turns", *(LABELS[name] for name in names), "references' DISTINCT-2"]]
    for skill, own in (summary["skills"] | ({"mean": summary} if len(summary["skills"]) > 1 else {})).items():
        figures = [figure(name, own[name], own["intervals"].get(name, ())) for name in (*names, "reference_distinct2")]
        rows.append([skill, str(own["turns"]), *figures])
    total = figure("score", summary["score"], summary["intervals"]["score"])
    shares = [["skill", "right fact", "unsupported", *get_args(Kind)]]
    for skill, own in summary["skills"].items():
        values = own["right_fact"], own["unsupported"], *(own["kinds"].get(kind, 0) for kind in get_args(Kind))
        shares.append([skill, *("-" if value is None else f"{value:.1%}" for value in values)])
    return [*table(rows), "", *table(shares), "", f"SCORE {total}. Brackets hold 95% intervals.", summary["signature"]]


def compare(
    first: Annotated[Path, Argument(help="Replies kept by `msdf evaluate --output`.")],
    second: Annotated[Path, Argument(help="Another system's replies to the same turns.")],
    json: options.Json = False,
) -> None:
    """Test whether two systems differ, with a paired bootstrap."""
    from msdf.evaluation.replies import load_answers
    from msdf.evaluation.report import Report

    results = Report(load_answers(first)).against(Report(load_answers(second)))
    rows = [
        [LABELS[name], figure(name, result["difference"], result["interval"], "+"), f"{result['p']:.3f}"]
        for name, result in results.items()
    ]
    emit([json_line(results)] if json else table([["", "first minus second (95% interval)", "p"], *rows]))
