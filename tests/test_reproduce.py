"""The whole results table, on a few made-up dialogs and a moment of training."""

import pytest
import transformers
from support import ROOT, run, write_lines

from msdf.experiments.plan import BASELINES, MSDF, ROWS, SKILLS, Plan

RECIPES = ROOT / "recipes/paper"
TALK = ["你好 呀", "你好 ， 看 过 江南雨 吗 ？", "看 过 ， 很 好看", "主演 是 林一"]
KNOWLEDGE = [["江南雨", "主演", "林一"]]
RECORDS = {
    "duconv": {"goal": [["START", "江南雨", "林一"]], "knowledge": KNOWLEDGE, "conversation": TALK},
    "durecdial": {"goal": "[1] 问答", "user_profile": {"姓名": "周远"}, "knowledge": KNOWLEDGE, "conversation": TALK},
    "cpc": {"profile": {"persona_0": "我 爱 看 电影"}, "history": TALK[:3], "response": TALK[3]},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    files = {f"{name}/{split}.jsonl": record for name, record in RECORDS.items() for split in ("train", "dev")}
    files |= {"lccc/train.jsonl": TALK, "lccc/valid.jsonl": TALK}
    files["kdconv/film-train.json"] = {"messages": [{"message": text} for text in TALK]}
    for name, record in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        write_lines(folder / name, [record] * 6)
    return folder


@pytest.mark.parametrize("size", ["small", "paper"])
def test_every_row_gets_the_same_time_and_the_same_skill_data(data, tmp_path, size):
    plan = Plan(RECIPES, data, tmp_path, size, minutes=10)
    for row in ROWS:
        stages = [plan.fine_tuning(row, skill).stages[0] for skill in SKILLS]
        assert [stage.train for stage in stages] == [plan.fine_tuning(MSDF, s).stages[0].train for s in SKILLS]
        stages += plan.pretraining(row.base).stages if row.base else []
        assert sum(stage.minutes for stage in stages) == pytest.approx(10)


def test_one_command_writes_the_page_and_resumes(data, tmp_path):
    sizes = {"hidden_size": 128, "num_hidden_layers": 1, "num_attention_heads": 4, "vocab_size": 9}
    transformers.BertModel(transformers.BertConfig(**sizes)).save_pretrained(tmp_path / "bert")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"你好看过"]
    transformers.BertTokenizer(vocab={word: at for at, word in enumerate(words)}).save_pretrained(tmp_path / "bert")
    page = tmp_path / "results.md"
    arguments = ["reproduce", "--data", data, "--recipes", RECIPES, "--output", tmp_path / "runs", "--report", page]
    arguments += ["--minutes", 0.02, "--limit", 2, "--set", f"pretrained.generator='{tmp_path / 'bert'}'"]
    done = run(*arguments)
    assert done.returncode == 0, done.stderr
    text = page.read_text(encoding="utf-8")
    assert all(f"| {row.name} | " in text for row in (*BASELINES, MSDF))
    assert "|cues:off|" in text
    assert "|grounding:off|" in text
    assert page.with_suffix(".png").read_bytes().startswith(b"\x89PNG")

    saved = {path: path.stat().st_mtime_ns for path in (tmp_path / "runs").rglob("*.safetensors")}
    next((tmp_path / "runs").glob("replies*/msdf-persona.jsonl")).unlink()
    assert run(*arguments).returncode == 0
    assert page.read_text(encoding="utf-8") == text
    assert saved == {path: path.stat().st_mtime_ns for path in saved}
