"""Other views of a training dialog. None is applied to a file that is scored."""

import re
import string
from collections.abc import Iterator
from random import Random

from msdf.dialog import Dialog, Fact, Message
from msdf.text.wording import without_gloss

# Question-answering sets give the bare value. These put it in a sentence.
_FRAMES = ("{s}的{p}是{v}。", "{s}的{p}是{v}。", "{p}是{v}。", "是{v}。", "{s}的{p}为{v}。", "是{v}哦。")
_FOCUSED_HISTORY = 3
# Smaller numbers are mostly days and months, which can't take any value.
_FIGURE = re.compile(r"\d+\.\d+|\d{3,}|[4-9]\d")
_ODD_CHARACTERS = "éèüñöçÅÉßøΩ™°·&+-/ 🍵🐱🌸🚗✨の犇淼鑫喆玥翀龘𠮷"


def other_side(dialog: Dialog) -> Dialog:
    """The same talk with the bot in the user's place, where persona, profile and goals no longer apply."""
    messages = [
        Message(
            role="user" if message.role == "assistant" else "assistant", content=message.content, facts=message.facts
        )
        for message in dialog.messages
    ]
    knowledge = dialog.knowledge if any(message.facts for message in messages if message.role == "assistant") else []
    return Dialog(messages=messages, knowledge=knowledge)


def focused(dialog: Dialog, random: Random) -> Iterator[Dialog]:
    """One short dialog for each answer that rests on facts, with those facts alone."""
    for before, message in dialog.bot_turns(dialog.context):
        facts = message.facts or [fact for fact in dialog.knowledge if fact.value == message.content]
        if not facts or not before.messages:
            continue
        facts = [fact if fact.subject in before.question else _plain_subject(fact) for fact in facts]
        if facts[0].value == message.content and facts[0].predicate:
            subject, predicate, value = facts[0]
            sentence = random.choice(_FRAMES).format(s=subject, p=predicate, v=value.rstrip("。"))
            message = Message(role="assistant", content=sentence)
        history = before.messages[-_FOCUSED_HISTORY:]
        yield Dialog(messages=[*history, message], knowledge=_merged(facts), context=len(history))


def _plain_subject(fact: Fact) -> Fact:
    return fact._replace(subject=without_gloss(fact.subject))


def _merged(facts: list[Fact]) -> list[Fact]:
    """Several values of one column are one cell in a table."""
    cells: dict[tuple[str, str], list[str]] = {}
    for fact in facts:
        cells.setdefault((fact.subject, fact.predicate), []).append(fact.value)
    return [Fact(*key, "、".join(values)) for key, values in cells.items()]


def swap_values(dialog: Dialog, share: float, random: Random) -> Dialog:
    """Replace figures and names that the bot copies with random ones, everywhere in the dialog."""
    said = "\n".join(message.content for message in dialog.messages if message.role == "assistant")
    subjects = {fact.subject for fact in dialog.knowledge}
    swaps = {}
    for text in [*(fact.value for fact in dialog.knowledge), *dialog.persona]:
        is_name = 3 <= len(text) <= 12 and text not in subjects and not re.search(r"\d", text)
        for old in [text] if is_name else _FIGURE.findall(text):
            if old in said and random.random() < share:
                swaps[old] = _scramble(old, random)
    if not swaps:
        return dialog
    pattern = re.compile(rf"(?<!\d)({'|'.join(map(re.escape, sorted(swaps, key=len, reverse=True)))})(?!\d)")

    def swap(text: str) -> str:
        return pattern.sub(lambda match: swaps[match[0]], text)

    changes = {
        "messages": [message.model_copy(update={"content": swap(message.content)}) for message in dialog.messages],
        "knowledge": [Fact(*map(swap, fact)) for fact in dialog.knowledge],
        "persona": [*map(swap, dialog.persona)],
        "goals": [*map(swap, dialog.goals)],
        "situation": swap(dialog.situation),
    }
    return dialog.model_copy(update=changes)


def _scramble(text: str, random: Random) -> str:
    if _FIGURE.fullmatch(text):
        digits = re.sub(r"\d", lambda _: random.choice(string.digits), text[1:])
        return (text[0] if text[0] in "012" else random.choice("3456789")) + digits
    if random.random() < 0.3:
        words = ("".join(random.choices(string.ascii_lowercase, k=random.randint(2, 6))) for _ in range(2))
        text = " ".join(random.choice((str.title, str.upper))(word) for word in words)
    else:
        text = "".join(chr(random.randint(0x4E00, 0x9FA5)) if random.random() < 0.25 else char for char in text)
    place = random.randint(1, len(text))
    return (text[:place] + random.choice(_ODD_CHARACTERS) * (random.random() < 0.5) + text[place:]).strip()
