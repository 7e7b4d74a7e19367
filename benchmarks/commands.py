"""Seconds for each interface, on a usual input and on one ten times its size. Usage: commands.py DATA"""

import json
import subprocess
import sys
import tempfile
import timeit
import urllib.request
from itertools import islice
from pathlib import Path

from msdf import Bot, read_dialogs

COMMAND = [sys.executable, "-m", "msdf"]
DIALOGS = list(islice(read_dialogs(Path(sys.argv[1], "kdconv", "film-test.json")), 100))
TEXTS = [message.content for dialog in DIALOGS for message in dialog.messages]
TURNS = [
    json.dumps({"messages": [m.model_dump(mode="json", include={"role", "content"}) for m in (*d.messages, reply)]})
    for dialog in DIALOGS
    for d, reply in dialog.bot_turns()
]


def command(*arguments: object, stdin: str = "") -> float:
    line = [*COMMAND, *map(str, arguments)]
    return timeit.timeit(lambda: subprocess.run(line, input=stdin.encode(), capture_output=True, check=True), number=1)


def history(length: int) -> dict[str, object]:
    roles = ("assistant", "user")
    return {"messages": [{"role": roles[at % 2], "content": text} for at, text in enumerate(TEXTS[:length])]}


def post(url: str, body: object) -> None:
    request = urllib.request.Request(url, json.dumps(body).encode(), {"content-type": "application/json"})
    urllib.request.urlopen(request).read()


def measure(times: int, folder: Path, bot: Bot, url: str) -> dict[str, float]:
    turns, said, wanted, kept = (folder / f"{times}-{name}" for name in ("turns.jsonl", "a.txt", "b.txt", "kept.jsonl"))
    turns.write_text("\n".join(TURNS[: 20 * times]), encoding="utf-8")
    said.write_text("\n".join(TEXTS[:1000] * times), encoding="utf-8")
    wanted.write_text("\n".join(TEXTS[1:1001] * times), encoding="utf-8")
    return {
        "chat, 10 turns": command("chat", stdin="\n".join(TEXTS[: 10 * times])),
        "reply, 20 dialogs": command("reply", turns),
        "evaluate, 20 dialogs": command("evaluate", turns, "--limit", 20 * times, "--output", kept),
        "compare, those replies": command("compare", kept, kept),
        "score, 1,000 lines": command("score", said, wanted),
        "Python, a turn after 30 messages": timeit.timeit(lambda: bot.reply([history(30 * times)]), number=10) / 10,
        "HTTP, the same": timeit.timeit(lambda: post(url, history(30 * times)), number=10) / 10,
    }


with (
    tempfile.TemporaryDirectory() as scratch,
    subprocess.Popen([*COMMAND, "serve", "--port", "0"], stderr=subprocess.PIPE, encoding="utf-8") as server,
):
    try:
        address = next(line for line in server.stderr if line.startswith("Serving on")).split()[-1]
        usual, large = (measure(n, Path(scratch), Bot.load(), f"{address}/v1/chat/completions") for n in (1, 10))
    finally:
        server.kill()
for name in usual:
    print(json.dumps({"work": name, "usual_s": round(usual[name], 3), "ten_times_s": round(large[name], 3)}))
