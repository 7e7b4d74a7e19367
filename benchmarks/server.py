"""`msdf serve` on loopback: what HTTP adds, one client against many, and memory. Usage: server.py [SECONDS]. Linux."""

import http.client
import json
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle
from pathlib import Path

from msdf import Bot, Knowledge

CARS = Path(__file__).parents[1] / "examples" / "cars.csv"
QUESTIONS = ["远山七号多少钱？", "小满能跑多远", "云雀 S1是什么颜色", "你好", "今天天气真好", "Élan GT能坐几个人"]
CLIENTS, SECONDS = 32, float(sys.argv[1]) if len(sys.argv) > 1 else 300
seeds = count()


def post(connection: http.client.HTTPConnection, question: str, seed: int) -> int:
    body = {"messages": [{"role": "user", "content": question}], "seed": seed}
    connection.request("POST", "/v1/chat/completions", json.dumps(body).encode())
    response = connection.getresponse()
    response.read()
    return response.status


def client(seconds: float) -> Counter:
    connection, end, questions = http.client.HTTPConnection(address), time.monotonic() + seconds, cycle(QUESTIONS)
    statuses = Counter()
    while time.monotonic() < end:
        statuses[post(connection, next(questions), next(seeds))] += 1
    return statuses


def load(clients: int, seconds: float) -> dict:
    started, megabytes = time.monotonic(), []
    with ThreadPoolExecutor(clients) as pool:
        running = [pool.submit(client, seconds) for _ in range(clients)]
        for _ in range(5):
            time.sleep(seconds / 5)
            megabytes.append(
                int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]) // 1000
            )
    statuses = sum((future.result() for future in running), Counter())
    rate = round(statuses[200] / (time.monotonic() - started), 1)
    return {"clients": clients, "seconds": seconds, "replies_per_s": rate, "statuses": statuses, "mb": megabytes}


def added_by_http() -> dict:
    """The same seeded turn in this process and over HTTP, by turns."""
    bot, knowledge, connection = Bot.load(threads=1), Knowledge(CARS), http.client.HTTPConnection(address)
    added = []
    for seed, question in enumerate(QUESTIONS * 15):
        start = time.perf_counter()
        bot.reply([{"messages": [{"role": "user", "content": question}]}], knowledge=knowledge, seed=seed)
        middle = time.perf_counter()
        post(connection, question, seed)
        added.append(time.perf_counter() - 2 * middle + start)
    return {"median_ms_added_by_http": round(1000 * statistics.median(added), 1)}


command = [sys.executable, "-m", "msdf", "serve", "--port", "0", "--knowledge", CARS]
with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as server:
    try:
        address = next(line for line in server.stderr if line.startswith("Serving on")).split("//")[1].strip()
        print(json.dumps(added_by_http()))
        print(json.dumps(load(1, 10)))
        print(json.dumps(load(CLIENTS, SECONDS)))
    finally:
        server.terminate()
