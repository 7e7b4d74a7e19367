"""Time and memory to get many facts ready, and time to find a turn's. Usage: knowledge.py FACTS FORM. Linux.

FORM is `triples` (JSON Lines, a subject to each fact), `csv` or `xlsx` (ten facts a row).
"""

import csv
import json
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import openpyxl

from msdf import Bot, Dialog, Knowledge
from msdf.knowledge.search import find

HEADER = ["名称", "价格(元)", "重量(克)", "库存", "评分", "产地", "颜色", "品牌", "电话", "材质", "简介"]
ASKED = ["{}多少钱", "{}有多沉？", "{}是哪里产的", "请问{}还有货吗", "推荐一个{}元以内的", "你好", "{}的电话"]


def word(random: Random, length: int) -> str:
    return "".join(chr(0x4E00 + int(6000 * random.random() ** 3)) for _ in range(length))


def rows(count: int):
    random = Random(0)
    for _ in range(count):
        numbers = [random.randint(1, 5000), random.randint(1, 900), random.randint(0, 99), random.randint(30, 50) / 10]
        words = [word(random, 2), random.choice("红黄蓝绿") + "色", word(random, 3), f"010-{random.randrange(10**8)}"]
        yield [word(random, random.randint(5, 9)), *numbers, *words, word(random, 2), word(random, 12)]


def write(path: Path, facts: int) -> None:
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in (HEADER, *rows(facts // 10)):
            sheet.append(row)
        book.save(path)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([HEADER, *rows(facts // 10)])
            return
        random = Random(0)
        for number in range(facts):
            predicate = HEADER[1 + number % 10] if number % 2 else word(random, 1) + "数"
            print(
                json.dumps([word(random, random.randint(5, 9)), predicate, word(random, 6)], ensure_ascii=False),
                file=file,
            )


def main(facts: int, form: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"facts.{form.replace('triples', 'jsonl')}")
        writer = multiprocessing.Process(target=write, args=(path, facts))  # its memory isn't the product's
        writer.start()
        writer.join()
        started = time.perf_counter()
        bot, knowledge = Bot.load(), Knowledge(path)
        bot.prepare(knowledge)
        ready = time.perf_counter() - started
    random, subjects, seconds = Random(1), list(knowledge.tables[0].rows), []
    for number, asked in enumerate(ASKED * 20):
        name = random.choice(subjects)
        name = [name, name, name[1:], name[:2] + "错" + name[3:]][number % 4]  # whole, shortened, mistyped
        question = asked.format(random.randint(9, 999) if "元" in asked else name)
        started = time.perf_counter()
        find(Dialog(messages=[{"role": "user", "content": question}]), knowledge, bot.matcher)
        seconds.append(time.perf_counter() - started)
    figures = {
        "ready_s": round(ready, 1),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000,
        "median_find_ms": round(1000 * statistics.median(seconds), 1),
        "p95_find_ms": round(1000 * statistics.quantiles(seconds, n=20)[-1], 1),
    }
    print(json.dumps({"facts": facts, "form": form, **figures}))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
