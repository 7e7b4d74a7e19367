"""The HTTP API, on real servers, through the official client where it can say what a test needs."""

import io
import json
import signal
import socket
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import httpx
import openai
import pytest
from support import EXAMPLES, run, serving

CARS, CHAT = EXAMPLES / "cars.csv", "/v1/chat/completions"
PRICE = [{"role": "user", "content": "远山七号多少钱？"}]
SLOW = {"messages": [{"role": "user", "content": "给我讲讲你今天做了什么吧"}], "n": 16}


@pytest.fixture(scope="module")
def http():
    allowed = ["--allow-host", "bot.example", "--allow-origin", "http://app.example"]
    with (
        serving("--knowledge", CARS, "--api-key", "sesame", "--workers", 2, *allowed) as (_, url),
        httpx.Client(base_url=url, headers={"Authorization": "Bearer sesame"}, timeout=60, trust_env=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def ask(http):
    client = openai.OpenAI(base_url=f"{http.base_url}/v1", api_key="sesame", max_retries=0)
    assert [model.id for model in client.models.list()] == ["msdf"]
    return lambda messages=PRICE, **fields: client.chat.completions.create(model="any", messages=messages, **fields)


def text(completion):
    return completion.choices[0].message.content


def test_a_completion_is_the_python_reply_with_its_kind_and_facts(ask, starter):
    completion = ask(seed=3, n=2, frequency_penalty=0.5, user="u", max_completion_tokens=128_000)
    (reply,) = starter.reply([{"messages": PRICE}], knowledge=CARS, seed=3)
    assert (text(completion), completion.kind, completion.facts) == (
        reply.text,
        reply.kind,
        [["远山七号", "价格", "23.8万元"]],
    )
    assert [(choice.index, choice.finish_reason) for choice in completion.choices] == [(0, "stop"), (1, "stop")]
    usage = completion.usage
    assert usage.total_tokens == usage.prompt_tokens + usage.completion_tokens > usage.completion_tokens >= 12


def test_a_stream_adds_up_to_the_same_reply(ask):
    *chunks, last, usage = ask(seed=3, stream=True, stream_options={"include_usage": True})
    whole = ask(seed=3)
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == text(whole)
    assert (last.choices[0].finish_reason, last.facts, usage.choices, usage.usage) == (
        "stop",
        whole.facts,
        [],
        whole.usage,
    )


def test_boilerplate_and_content_in_parts_leave_an_answer_as_it_was(ask):
    boilerplate = {"role": "system", "content": "You are a helpful assistant. 你是一个助手。今天是2031年。" * 300}
    parts = {"role": "user", "content": [{"type": "text", "text": PRICE[0]["content"]}]}
    assert text(ask([boilerplate, parts, {"role": "developer", "content": "Be brief."}], seed=1)) == text(ask(seed=1))


def test_a_system_message_and_extra_fields_reach_the_bot(ask):
    assert "花艺师" in text(
        ask([{"role": "system", "content": "你是一名花艺师。"}, {"role": "user", "content": "你是做什么的？"}])
    )
    question = [{"role": "user", "content": "青瓷碗多少钱"}]
    assert "47元" in text(ask(question, extra_body={"knowledge": [["青瓷碗", "价格", "47元"]]}))
    assert ask(question).kind == "abstained"


def test_limits_and_stops_cut_the_reply_but_never_a_figure(ask):
    whole = text(ask(seed=0))
    for tokens in range(1, len(whole)):
        (choice,) = ask(seed=0, max_tokens=tokens).choices
        assert (choice.finish_reason, whole.startswith(choice.message.content)) == ("length", True)
        assert "2" not in choice.message.content or "23.8万" in choice.message.content
    assert text(ask(seed=0, stop="万元")) == whole.partition("万元")[0]
    assert ask([{"role": "user", "content": "ping"}], max_tokens=5, temperature=0, top_p=0).usage.completion_tokens <= 5


def test_a_seeded_reply_is_the_same_under_load(ask):
    chats = [
        [{"role": "user", "content": said}] for said in ("你好", "小满能跑多远", "今天好累啊", "云雀 S1是啥颜色")
    ] * 3
    with ThreadPoolExecutor(12) as pool:
        loaded = [*pool.map(lambda messages: text(ask(messages, seed=5)), chats)]
    assert loaded == [text(ask(messages, seed=5)) for messages in chats[:4]] * 3


def test_a_request_cannot_name_a_file(ask):
    completion = ask(
        [{"role": "user", "content": "红豆奶茶多少钱"}], extra_body={"knowledge": [str(EXAMPLES / "teashop.csv")]}
    )
    assert (completion.kind, completion.facts) == ("abstained", [])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b'{"messages": [', 400, "not valid JSON"),
        (b"\xff\xfe", 400, "not valid JSON"),
        (b"[" * 100_000, 400, "recursion limit"),
        (b" " * (5 << 20), 413, "limit of 4 MB"),
        ([], 400, "valid dictionary"),
        ({"messages": []}, 400, "messages"),
        ({"messages": [{"role": "user", "content": 7}]}, 400, "messages[0].content"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, 400, "holds no text"),
        ({"messages": PRICE, "temperature": 3}, 400, "temperature"),
        ({"messages": PRICE, "n": 1000}, 400, "n: "),
        ({"messages": PRICE, "knowledge": [["a", "b"]]}, 400, "knowledge[0]"),
        ({"messages": PRICE, "profile": "林一"}, 400, "profile"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_names_its_cause(http, body, status, cause):
    response = http.post(CHAT, content=body if isinstance(body, bytes) else json.dumps(body))
    assert (response.status_code, cause in response.json()["error"]["message"]) == (status, True)


def test_an_upload_comes_back_as_facts_or_as_a_clear_refusal(http):
    def upload(name, data):
        return http.post("/v1/knowledge", params={"name": name}, content=data)

    assert upload("../菜单.CSV", "名称;价格\n龙井;26".encode("gbk")).json() == {"knowledge": [["龙井", "价格", "26"]]}
    bomb = io.BytesIO()
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", b" " * (20 << 20))
    for name, data, cause in [
        ("a.xlsx", b"junk", "a.xlsx: not a readable"),
        ("a.xlsx", bomb.getvalue(), "a.xlsx: unpacks"),
        ("a.exe", b"", "name:"),
    ]:
        assert upload(name, data).json()["error"]["message"].startswith(cause)
    assert upload("a.csv", b"a" * (3 << 20)).status_code == 413


def test_key_host_and_origin_are_checked(http):
    def models(**headers):
        return http.get("/v1/models", headers=headers)

    assert models(Authorization="Bearer wrong").status_code == 401
    assert http.get("/health", headers={"Authorization": ""}).json() == {"status": "ok"}
    assert "--allow-host evil.example" in models(Host="evil.example:80").json()["error"]["message"]
    assert "--allow-origin http://evil.example" in models(Origin="http://evil.example").json()["error"]["message"]
    assert models(Host="bot.example:80").status_code == 200
    preflight = {"Origin": "http://app.example", "Access-Control-Request-Method": "POST", "Authorization": ""}
    assert http.options(CHAT, headers=preflight).headers["access-control-allow-origin"] == "http://app.example"


def test_a_busy_port_is_named(http):
    done = run("serve", "--port", http.base_url.port)
    assert (done.returncode, "Give another --port" in done.stderr) == (2, True)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_the_queue_is_bounded_and_freed_and_a_shutdown_finishes_open_requests():
    with serving("--workers", 1, "--queue", 1) as (server, url), ThreadPoolExecutor() as pool:

        def wait_until_open(count):
            deadline = time.monotonic() + 30
            while f"msdf_open_requests {count}.0" not in httpx.get(f"{url}/metrics").text:
                assert time.monotonic() < deadline

        running = pool.submit(httpx.post, url + CHAT, json=SLOW, timeout=60)
        wait_until_open(1)
        with socket.create_connection(("127.0.0.1", httpx.URL(url).port)) as waiting:
            body = json.dumps(SLOW)
            waiting.sendall(
                f"POST {CHAT} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
            )
            wait_until_open(2)
            refused = httpx.post(url + CHAT, json=SLOW)
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        wait_until_open(1)
        server.send_signal(signal.SIGINT)
        assert len(running.result().json()["choices"]) == 16
        assert (server.wait(60), server.stderr.read()) == (0, "")
