"""Chinese Persona Chat, as samples with the bot's persona or as whole dialogs with both speakers'."""

import re

from msdf.corpora.turns import Turns
from msdf.dialog import Dialog, Message

_SPEAKER = re.compile(r"^p([12])\s*[:：]\s*")


class PersonaSample(Turns):
    profile: dict[str, str]

    def dialog(self) -> Dialog:
        return Dialog(messages=self.messages(bot_opens=False), persona=[*self.profile.values()], context=self.context)


class PersonaPair(Turns):
    """The bot plays p2."""

    p2_persona: list[str]

    def dialog(self) -> Dialog:
        messages = []
        for message in self.messages(bot_opens=False):
            if speaker := _SPEAKER.match(message.content):
                text = message.content[speaker.end() :]
                message = Message(role="assistant" if speaker[1] == "2" else "user", content=text)
            messages.append(message)
        return Dialog(messages=messages, persona=self.p2_persona, context=self.context)
