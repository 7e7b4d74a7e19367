"""Does a changed fact change the reply, and does the selector know the true one? Usage: faithfulness.py DATA [MODEL]"""

import json
import sys
from pathlib import Path
from random import Random

from msdf import Bot
from msdf.evaluation.replies import read_cases
from msdf.selection.statements import states_exactly

SAMPLED, CHOICES = 300, 10
bot = Bot.load(*sys.argv[2:], threads=1)


def changed_values(cases: list, random: Random) -> dict:
    """Each value that a reply states whole, and that nothing else in the dialog holds, gives way to another's.

    As a control, `kept_by_another_seed` counts the replies that state it again when nothing but the seed changes.
    """
    columns: dict[str, set[str]] = {}
    for fact in {fact for case in cases for fact in case.dialog.knowledge}:
        columns.setdefault(fact.predicate, set()).add(fact.value)
    new_stated = old_stated = kept = tried = 0
    for dialog in (case.dialog for case in random.sample(cases, len(cases))):
        if tried == SAMPLED // 2:
            break
        reply, text = bot.reply([dialog], seed=0)[0], dialog.model_dump_json()
        old = next((f for f in reply.facts if f.value in reply.text and text.count(f.value) == 1), None)
        others = sorted(value for value in columns[old.predicate] if value not in text) if old else []
        if not others:
            continue
        new = old._replace(value=random.choice(sorted(others, key=lambda value: abs(len(value) - len(old.value)))[:5]))
        knowledge = [new if fact == old else fact for fact in dialog.knowledge]
        again = bot.reply([dialog.model_copy(update={"knowledge": knowledge})], seed=0)[0].text
        tried += 1
        new_stated += states_exactly(again, new)
        old_stated += old.value in again.replace(new.value, "")
        kept += old.value in bot.reply([dialog], seed=1)[0].text
    return {"values_changed": tried, "new_stated": new_stated, "old_stated": old_stated, "kept_by_another_seed": kept}


def true_among_ten(cases: list, random: Random) -> float:
    """Against replies from other dialogs of the same file."""
    right = 0
    for case in random.sample(cases, SAMPLED):
        others = random.sample([other.reference for other in cases if other.number != case.number], CHOICES - 1)
        right += bot.ranker.consistency(case.dialog, [*others, case.reference]).argmax() == CHOICES - 1
    return round(right / SAMPLED, 3)


for corpus in ("duconv", "durecdial", "cpc"):
    cases = list(read_cases(Path(sys.argv[1], corpus, "dev.jsonl"), None))
    figures = changed_values(cases, Random(0)) if cases[0].dialog.knowledge else {}
    print(json.dumps({"corpus": corpus, "true_among_ten": true_among_ten(cases, Random(0)), **figures}), flush=True)
