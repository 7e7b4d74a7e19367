"""The web page, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import serving

from msdf import read_dialogs

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "<img src=x onerror=alert()>"


def say(page, text):
    replies = page.locator(".assistant").count()
    page.fill("#message", text)
    page.press("#message", "Enter")
    expect(page.locator(".assistant")).to_have_count(replies + 1, timeout=30_000)
    return page.locator(".assistant").last


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
def test_a_visitor_uploads_a_table_chats_and_exports(tmp_path):
    (tmp_path / "菜单.csv").write_text(f"名称,价格(元),产地,等级\n龙井,26,{MARKUP},一级\n", encoding="gbk")
    with serving("--seed", 0) as (_, url), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page, other = (
            browser.new_page(locale="zh-CN"),
            browser.new_page(locale="en", viewport={"width": 360, "height": 700}),
        )
        page.goto(url)
        page.set_input_files("#file", tmp_path / "菜单.csv")
        expect(page.locator("#files")).to_contain_text("3 条事实")
        page.fill("#persona", "我是一名茶艺师")

        price = say(page, "龙井多少钱？")
        expect(price.locator("mark")).to_have_text("26元")
        expect(price.locator(".facts")).to_have_text("龙井 · 价格 · 26元")
        price.locator("summary").click()
        expect(price.locator(".pool li").first).to_be_visible()
        expect(say(page, f"它的产地是哪里？{MARKUP}").locator("mark")).to_have_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)
        expect(say(page, "你是做什么的？")).to_contain_text("茶艺师")

        with page.expect_download() as download:
            page.click("#export")
        (exported,) = read_dialogs(download.value.path())
        assert (len(exported.messages), exported.messages[1].facts) == (6, [("龙井", "价格", "26元")])

        other.goto(url)
        expect(other.locator("#send")).to_have_text("Send")
        expect(say(other, "龙井多少钱？")).not_to_contain_text("26元")
        assert other.evaluate("document.documentElement.scrollWidth") == 360
