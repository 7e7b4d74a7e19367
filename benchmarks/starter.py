"""Time to the first reply, time a turn and peak memory of `msdf chat`, as a user's process sees them. Linux, macOS."""

import json
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

RUNS = 5
CARS = Path(__file__).parents[1] / "examples" / "cars.csv"
CHATS = {
    "small talk": (
        [],
        ["你好", "今天天气真好", "你喜欢看电影吗？", "我最近工作很忙", "周末想出去玩", "你有什么建议？"],
    ),
    "persona": (
        ["--persona", "我是一名咖啡师", "--persona", "我喜欢爬山"],
        ["你好呀", "你是做什么的？", "工作累不累？", "你平时喜欢做什么？", "我也喜欢", "下次一起去吧"],
    ),
    "table": (
        ["--knowledge", str(CARS)],
        ["远山七号的价格是多少？", "它的续航呢？", "小满是什么颜色？", "上市日期呢？", "云雀 S1多少钱？", "谢谢"],
    ),
}


def converse(options: list[str], messages: list[str]) -> list[float]:
    """Seconds to each reply. The first counts from the start of the process."""
    command = [sys.executable, "-m", "msdf", "chat", *options, *sys.argv[1:]]
    seconds, started = [], time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as chat:
        for message in messages * 3:
            print(message, file=chat.stdin, flush=True)
            if not chat.stdout.readline():
                raise SystemExit("msdf chat ended early")
            seconds.append(time.perf_counter() - started)
            started = time.perf_counter()
    return seconds


for name, (options, messages) in CHATS.items():
    runs = [converse(options, messages) for _ in range(RUNS)]
    turns = [seconds for run in runs for seconds in run[1:]]
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    figures = {
        "first_reply_s": round(statistics.median(run[0] for run in runs), 2),
        "median_turn_ms": round(1000 * statistics.median(turns)),
        "p95_turn_ms": round(1000 * statistics.quantiles(turns, n=20)[-1]),
        "peak_mb_so_far": round(peak / 1e6),
    }
    print(json.dumps({"chat": name, **figures}))
