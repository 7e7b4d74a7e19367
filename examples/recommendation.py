"""Lead a conversation toward a recommendation."""

from msdf import Bot

chat = Bot.load().chat(
    knowledge=[
        ("酸菜鱼", "类型", "热菜"),
        ("江边小馆", "特色菜", "酸菜鱼"),
        ("江边小馆", "人均价格", "58"),
        ("江边小馆", "评分", "4.6"),
        ("江边小馆", "地址", "柳岸路12号"),
    ],
    profile={"姓名": "林小雨", "性别": "女"},
    situation="聊天时间:中午12:00，在公司",
    goals=["寒暄", "美食推荐：酸菜鱼", "兴趣点推荐：江边小馆、酸菜鱼", "再见"],
    seed=0,
)
print(f"答：{chat.open().text}")
for message in ["还不错，就是有点饿了。", "好啊，哪家店好吃？", "人均价格是多少？", "地址在哪里？", "好的，再见。"]:
    print(f"你：{message}\n答：{chat.say(message).text}")
