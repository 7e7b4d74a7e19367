"""DuConv: the bot leads a chat from one topic to the next, over a few facts."""

from msdf.corpora.turns import Turns
from msdf.dialog import Dialog, FactField


class DuConv(Turns):
    goal: list[list[str]] = []
    knowledge: list[FactField] = []

    def dialog(self) -> Dialog:
        # The first step is the path ["START", a, b]. The others are the facts that link a to b.
        paths = [step[1:] for step in self.goal if step[:1] == ["START"]]
        links = [step for step in self.goal if step[:1] != ["START"]]
        return Dialog(
            messages=self.messages(bot_opens=bool(self.goal)),
            knowledge=self.knowledge,
            goals=["→".join(path) for path in paths] + ["，".join(link) for link in links],
            context=self.context,
        )
