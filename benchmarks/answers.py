"""How often replies from a user's own files are right. Usage: answers.py SET [--data DATA] [--model DIR] [--wrong]

SET is `dev` or `held_out`, the invented tables in questions/, or `corpora`, which is split off the files in DATA.
"""

import argparse
import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from random import Random

from msdf import Bot, Dialog, Knowledge, Message, read_dialogs
from msdf.selection.statements import unsupported_figure

QUESTIONS = Path(__file__).with_name("questions")
# recipes/starter-base.toml trains on no more than these first dialogs.
KBQA_TRAINED, CROSSWOZ_TRAINED = 4000, 400
SAMPLED = 300


def written_cases(folder: Path):
    load = cache(lambda names: Knowledge([folder / name for name in names]))
    for line in (folder / "cases.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        yield case | {"knowledge": load(tuple(case.get("knowledge", ())))}


def triple_cases(data: Path, random: Random):
    """About 9,000 triples whose subjects training never saw, and questions about them and about others."""
    dialogs = list(read_dialogs(data / "kbqa/train.jsonl"))
    seen = {d.knowledge[0].subject for d in [*dialogs[:KBQA_TRAINED], *read_dialogs(data / "kbqa/kgclue.jsonl")]}
    unseen = [dialog for dialog in dialogs if dialog.knowledge[0].subject not in seen]
    random.shuffle(unseen)
    absent = {dialog.knowledge[0].subject for dialog in unseen[:100]}
    kept = [dialog for dialog in unseen if dialog.knowledge[0].subject not in absent]
    knowledge = Knowledge([dialog.knowledge[0] for dialog in kept])
    for dialog in kept[:SAMPLED]:
        question, answer = (message.content for message in dialog.messages)
        yield {"task": "triples", "knowledge": knowledge, "turns": [question], "all": [answer.rstrip("。")]}
    for dialog, other in zip(unseen[:100], kept[SAMPLED:], strict=False):
        question, subject = dialog.messages[0].content, dialog.knowledge[0].subject
        case = {"knowledge": knowledge, "kind": "abstained"}
        yield case | {"task": "triples, missing thing", "turns": [question]}
        if subject in question:
            yield case | {
                "task": "triples, missing column",
                "turns": [question.replace(subject, other.knowledge[0].subject)],
            }


def follow_up_cases(data: Path, random: Random):
    """CrossWOZ turns that ask about one place that neither side names, after the corpus's own history."""
    knowledge = Knowledge(sorted(path for path in (data / "crosswoz").glob("*.jsonl") if path.stem != "dialogs"))
    cells = {fact[:2]: fact.value for fact in knowledge.facts}
    for dialog in list(read_dialogs(data / "crosswoz/dialogs.jsonl"))[CROSSWOZ_TRAINED:]:
        for before, message in dialog.bot_turns():
            subjects, history = {fact.subject for fact in message.facts}, [m.content for m in before.messages]
            wanted = [cells[fact[:2]] for fact in message.facts if fact[:2] in cells]
            if (
                wanted
                and len(subjects) == 1
                and (name := subjects.pop()) not in history[-1] + message.content
                and name in "".join(history)
            ):
                messages = [Message(role=m.role, content=m.content) for m in before.messages]
                yield {"task": "CrossWOZ follow-ups", "knowledge": knowledge, "messages": messages, "all": wanted}


def sheet_cases(data: Path, random: Random):
    """A sheet of 500 web questions, asked again in their paraphrases' words."""
    lines = (data / "paraphrases/lcqmc-2.tsv").read_text(encoding="utf-8").splitlines()
    pairs = [*{one: other for one, other, same in (line.split("\t") for line in lines) if same == "1"}.items()]
    random.shuffle(pairs)
    knowledge = Knowledge([("", stored, f"第{number}条答案") for number, (stored, _) in enumerate(pairs[:500])])
    for number, (_, asked) in enumerate(pairs[:SAMPLED]):
        yield {"task": "LCQMC sheet", "knowledge": knowledge, "turns": [asked], "all": [f"第{number}条"]}
    for _, asked in pairs[500:650]:
        yield {"task": "LCQMC sheet, missing", "knowledge": knowledge, "turns": [asked], "kind": "abstained"}


def answer(bot: Bot, case: dict):
    if "messages" in case:
        return bot.reply([Dialog(messages=case["messages"])], knowledge=case["knowledge"], seed=0)[0]
    chat = bot.chat(case["knowledge"], case.get("persona", ()), case.get("profile"), seed=0)
    replies = [chat.say(turn) for turn in case["turns"]]
    if "any" in case and len(replies) > 1:  # 换一个 must give another
        case["any"] = [name for name in case["any"] if name not in {fact.subject for fact in replies[-2].facts}]
    return replies[-1]


def is_right(case: dict, reply) -> bool:
    """The text gives what was asked for, and the reply rests on no other cell or row."""
    if "kind" in case:
        return reply.kind == case["kind"]
    if "any" in case:
        return bool(reply.facts) and all(f.subject in case["any"] and f.subject in reply.text for f in reply.facts)
    wanted = [" ".join(value.split()) for value in case["all"]]
    stated = [" ".join(fact.value.split()) for fact in reply.facts]
    rests_on_them = "persona" in case or (stated and all(any(value in own for value in wanted) for own in stated))
    return bool(rests_on_them) and all(value in " ".join(reply.text.split()) for value in wanted)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("set", choices=["dev", "held_out", "corpora"])
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--model")
    parser.add_argument("--wrong", action="store_true", help="print each wrong reply")
    options = parser.parse_args()
    cases = written_cases(QUESTIONS / options.set)
    if options.set == "corpora":
        cases = (
            case for make in (triple_cases, follow_up_cases, sheet_cases) for case in make(options.data, Random(0))
        )
    bot, results = Bot.load(options.model, threads=1), defaultdict(list)
    for case in cases:
        reply = answer(bot, case)
        right = is_right(case, reply)
        results[case["task"]].append(right)
        if right and "all" in case and reply.facts and reply.facts[0].subject:
            results["right answers from rows that are generated"].append(reply.kind == "generated")
        if reply.kind != "clarified":  # which lists names
            asked = case.get("turns") or [message.content for message in case["messages"]]
            sources = [
                *map(str, reply.facts),
                *case.get("persona", ()),
                *re.findall(".+", str(case.get("profile", ""))),
            ]
            sources += asked * (not reply.facts)
            results["replies with an unsupported figure"].append(bool(unsupported_figure(reply.text, sources)))
        if options.wrong and not right:
            print(case["task"], case.get("turns") or [m.content for m in case["messages"][-2:]], "→", reply.text[:60])
    for task, own in results.items():
        print(f"{task}: {sum(own)}/{len(own)} = {sum(own) / len(own):.1%}")


if __name__ == "__main__":
    main()
