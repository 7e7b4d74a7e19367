"""Answer from a spreadsheet."""

from pathlib import Path

from msdf import Bot

chat = Bot.load().chat(knowledge=[Path(__file__).with_name("cars.csv")], seed=0)
for question in ["远山七号多少钱？", "它的续航呢？", "云雀是什么颜色的？", "S1", "飞鹰的价格是多少？"]:
    reply = chat.say(question)
    print(f"你：{question}\n答：{reply.text}  [{reply.kind}]")
