"""The commands, each in a process of its own."""

import json
import signal
import subprocess
import sys

import pytest
from support import EXAMPLES, dialog, run, write_lines

DIALOGS = EXAMPLES / "dialogs.jsonl"
NOT_UTF8 = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", "PYTHONIOENCODING": "gbk"}
WITHOUT_TORCH = (
    "import sys; sys.modules.update(torch=None, onnx=None, transformers=None); from msdf.cli import main; main()"
)


def start_chat():
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    chat = subprocess.Popen([sys.executable, "-m", "msdf", "chat"], encoding="utf-8", **pipes)
    print("你好", file=chat.stdin, flush=True)
    assert chat.stdout.readline().strip()
    return chat


def test_chat_needs_no_pytorch_and_training_says_that_it_does(tmp_path):
    python = [sys.executable, "-c", WITHOUT_TORCH]
    done = subprocess.run([*python, "chat"], input="你好\n\n再见", capture_output=True, encoding="utf-8")
    assert (done.returncode, len(done.stdout.splitlines()), done.stderr) == (0, 2, "")
    done = subprocess.run([*python, "finetune", DIALOGS, "--output", tmp_path], capture_output=True, encoding="utf-8")
    assert (done.returncode, ".[train]" in done.stderr) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_pipes_and_arguments_work_where_the_locale_isnt_utf8(starter, encoding):
    lines = ["你是做什么的？", "小满的颜色是什么？", "谢谢"]
    chat = starter.chat(EXAMPLES / "cars.csv", persona=["我是咖啡师"], profile={"姓名": "林一"}, seed=3)
    options = ["--knowledge", EXAMPLES / "cars.csv", "--persona", "我是咖啡师", "--profile", "姓名=林一", "--seed", 3]
    done = run("chat", *options, stdin="\r\n".join(lines).encode(encoding), **NOT_UTF8)
    assert done.stdout.splitlines() == [chat.say(line).text for line in lines]
    assert (
        done.stderr == f"Loaded {EXAMPLES / 'cars.csv'}: 25 facts about 5 things (价格、座位数、续航、颜色、上市日期)\n"
    )


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_the_chat_quietly():
    chat = start_chat()
    chat.send_signal(signal.SIGINT)
    assert (chat.wait(30), chat.stderr.read().strip()) == (130, "")


def test_a_closed_pipe_ends_the_chat_quietly():
    chat = start_chat()
    chat.stdout.close()
    print("再见", file=chat.stdin, flush=True)
    chat.wait(30)
    assert chat.stderr.read() == ""


def test_reply_keeps_every_sample_in_order(tmp_path):
    asked = [
        dialog(f"{number}号店的地址是什么", knowledge=[[f"{number}号店", "地址", f"柳岸路\n{number}栋"]])
        for number in range(9)
    ]
    path = write_lines(tmp_path / "in.jsonl", [{"messages": []}, *(one.model_dump() for one in asked)], "gbk")
    lines = run("reply", path, "--seed", 0).stdout.splitlines()
    assert len(lines) == 10
    assert all(f"{number}栋" in line for number, line in enumerate(lines[1:]))
    last = json.loads(run("reply", "-", "--json", stdin=path.read_bytes()).stdout.splitlines()[-1])
    assert set(last) == {"reply", "kind", "facts", "candidates"}
    assert last["facts"] == [["8号店", "地址", "柳岸路\n8栋"]]
    assert all(("score" in candidate) != ("rejected" in candidate) for candidate in last["candidates"])


def test_the_submission_file_holds_the_same_replies_split_into_words(tmp_path):
    assert run("reply", DIALOGS, "--seed", 0, "--segmented", "--output", tmp_path / "result.txt").stdout == ""
    split, whole = (tmp_path / "result.txt").read_text(encoding="utf-8"), run("reply", DIALOGS, "--seed", 0).stdout
    assert split.count(" ") > whole.count(" ")
    assert split.replace(" ", "") == whole.replace(" ", "")


def test_evaluate_scores_every_bot_turn_and_compare_tests_two_systems(tmp_path):
    summary = json.loads(run("evaluate", DIALOGS, "--json", "--output", tmp_path / "a.jsonl").stdout)
    assert {skill: own["turns"] for skill, own in summary["skills"].items()} == {
        "knowledge": 7,
        "chat": 4,
        "persona": 3,
        "recommendation": 4,
    }
    assert summary["intervals"]["f1"][0] < summary["f1"] < summary["intervals"]["f1"][1]
    assert (0 < summary["right_fact"] <= 1, summary["unsupported"], sum(summary["kinds"].values())) == (
        True,
        0,
        pytest.approx(1),
    )
    noise = ["--temperature", 9, "--top-k", 0, "--pool", 1, "--no-grounding"]
    assert "|pool:1|temperature:9.0|" in run("evaluate", DIALOGS, *noise, "--output", tmp_path / "b.jsonl").stdout
    result = json.loads(run("compare", tmp_path / "a.jsonl", tmp_path / "b.jsonl", "--json").stdout)["f1"]
    assert (result["difference"] > 10, result["p"] < 0.01) == (True, True)


def test_score_counts_an_empty_reply_and_splits_words_itself(tmp_path):
    (tmp_path / "said.txt").write_text("今 天天 气很好\r\n\r\n", encoding="gbk", newline="")
    (tmp_path / "true.txt").write_text("今天天气很好\n明早还会下雨", encoding="utf-8-sig")
    figures = json.loads(run("score", tmp_path / "said.txt", tmp_path / "true.txt", "--json").stdout)
    assert figures["f1"] == pytest.approx(200 / 3)
    assert figures["bleu1"] == figures["bleu2"] > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["reply", "-"], "-:2: messages[0].role"),
        (["reply", "lost.jsonl"], "lost.jsonl: No such file"),
        (["reply", DIALOGS, "--output", DIALOGS], "is an input file too"),
        (["chat", "--model", "./lost"], "no such model folder"),
        (["chat", "--profile", "林一"], "expected KEY=VALUE"),
        (["chat", "--knowledge", EXAMPLES / "cars.csv", "--exclude", "成本"], "no column is named 成本"),
        (["chat", "--top-p", "0"], "top_p"),
        (["score", DIALOGS, EXAMPLES / "cars.csv"], "must pair up"),
        (["train", DIALOGS], "not valid TOML"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(arguments, cause):
    done = run(*arguments, stdin='{"messages": []}\n{"messages": [{"role": "x", "content": ""}]}')
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


@pytest.mark.parametrize("name", ["knowledge", "recommendation", "persona"])
def test_the_examples_run(name):
    done = subprocess.run([sys.executable, "-Xutf8", EXAMPLES / f"{name}.py"], capture_output=True, encoding="utf-8")
    assert (done.returncode, done.stdout.count("答：") >= 4) == (0, True), done.stderr
