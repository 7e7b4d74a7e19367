"""Hold scripted conversations and print them, to be read and labelled. Usage: conversations.py FILE [MODEL]"""

import json
import sys
from pathlib import Path

from msdf import Bot

ROOT = Path(__file__).parents[1]
bot = Bot.load(*sys.argv[2:], threads=1)

for number, line in enumerate(Path(sys.argv[1]).read_text(encoding="utf-8").splitlines(), 1):
    settings = json.loads(line)
    messages, files = settings.pop("user"), [ROOT / file for file in settings.pop("files", [])]
    chat = bot.chat(**{"knowledge": files} | settings, seed=0)
    print(f"# {number}", *settings.get("persona", []), *settings.get("goals", []))
    for message in messages:
        reply = chat.say(message)
        print(f"{message} → {reply.text}" + ("" if reply.kind == "generated" else f" [{reply.kind}]"))
