"""Synthetic messages, in which a few words make spam likely."""

import numpy as np
import pandas as pd

_WORDS = "the a to we you see meet at home later lunch call me when are is ok thanks for today will be there soon"
ENGLISH = _WORDS.split()
SPAM = ["prize", "winner", "claim", "bonus"]
CHINESE = ["我们", "今天", "明天", "吃饭", "回家", "开会", "谢谢", "你好", "晚上", "一起", "朋友", "学校", "工作"]
CHINESE_SPAM = ["中奖", "免费"]


def messages(rows=600, seed=0, words=ENGLISH, spam=SPAM, between=" "):
    random = np.random.default_rng(seed)
    labels = random.random(rows) < 0.2
    texts = []
    for has_spam in labels ^ (random.random(rows) < 0.03):
        chosen = [*random.choice(words, random.integers(5, 12)), *random.choice(spam, int(has_spam))]
        texts.append(between.join(random.permutation(chosen)))
    return pd.DataFrame({"Message": texts, "spam": labels})
