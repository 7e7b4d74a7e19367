"""Tell dialogs with abusive or sexual text, which chit-chat from the web holds, so that training can leave them out."""

import re

from msdf.dialog import Dialog

# The lookarounds spare innocent words that hold the same characters, such as 体操, 妈妈的 and 逼真.
_ABUSE = (
    r"[傻煞沙二牛装苦逗撕懵穷死][逼屄比b](?![较赛])|[傻煞]笔|傻[叉x屌吊缺]|[你他她特]妈的|(?<![妈姨姑舅大爸爹])妈的(?![\w])|你妈[逼比b]|尼玛|特么"
    r"|[我卧握][操槽艹](?![心作场])|我[靠日擦草](?![\w])|[操草]你|艹|肏|屌|屄|去死|去你妈|滚[蛋开粗犊]|给我滚|[混王]八?蛋|狗[日娘]"
    r"|贱|婊|畜[生牲]|杂种|人渣|脑残|智障|弱智|白痴|蠢[货猪]|废物(?!利用|回收|处理)|神经病|死[胖变]|不要脸|丑八怪|娘炮|黑鬼|支那|小日本"
    r"|(?<![a-z])(?:sb|tmd?|cnm|nmsl|mmp|wtf|fuck\w*|shit|bitch)(?![a-z])"
)
_SEX = (
    r"做爱(?![心好做])|(?<![女男个])性(?:爱(?!好)|交(?![流通往])|欲|生活|行为|高潮|伴侣|骚扰)|上床(?!睡|休息)|约炮|炮友|打炮|一夜情|啪啪啪|开房|车震"
    r"|强奸|轮奸|通奸|乱伦|嫖|妓|淫|色情|黄片|毛片|a片|自慰|撸管|打飞机|口交(?![易通流])|射精|精液|勃起|阴[茎道毛]|鸡[巴鸡]|丁丁|爆菊|搞基"
    r"|裸[体照聊奔]|脱光|[巨爆]乳|奶子|[大平摸袭]胸|咪咪|骚|处[女男](?![座作])|避孕套|情趣[用内]|(?<![a-z])(?:av|sex\w*|porn\w*)(?![a-z])"
)
_INDECENT = re.compile(f"{_ABUSE}|{_SEX}", re.IGNORECASE)


def is_decent(dialog: Dialog) -> bool:
    return not any(map(_INDECENT.search, (*(message.content for message in dialog.messages), *dialog.persona)))
