"""Speak as a persona."""

from msdf import Bot

chat = Bot.load().chat(persona=["我是一名咖啡师", "我喜欢爬山", "我养了一只橘猫"], seed=0)
for message in ["你好呀", "你是做什么工作的？", "你平时喜欢做什么？", "你养宠物吗？"]:
    print(f"你：{message}\n答：{chat.say(message).text}")
