"use strict";

const TEXTS = {
  reset: ["新对话", "New chat"],
  export: ["导出", "Export"],
  language: ["English", "中文"],
  setup: ["资料与人设", "Knowledge and persona"],
  table: ["上传表格、问答或文本", "Upload a table, Q&A or notes"],
  private: ["资料只留在这个页面里，随每条消息发送。服务器不保存。", "It stays in this page and goes with each message. The server keeps none of it."],
  persona: ["人设（每行一句）", "Persona (a sentence a line)"],
  personaHint: ["我是一名咖啡师\n我喜欢爬山", "我是一名咖啡师\n我喜欢爬山"],
  key: ["API 密钥", "API key"],
  empty: ["上传一张表格然后提问，或者直接聊天。", "Upload a table and ask about it, or just talk. The starter model speaks Chinese."],
  messageHint: ["输入消息", "Type a message"],
  send: ["发送", "Send"],
  facts: [" 条事实", " facts"],
  remove: ["移除", "Remove"],
  pool: ["候选回复", "Candidates"],
  generated: ["模型生成", "generated"],
  quoted: ["引用原文", "quoted"],
  clarified: ["需要确认", "clarified"],
  abstained: ["无法回答", "abstained"],
};
const $ = (id) => document.getElementById(id);
const files = new Map();
let messages = [];
let english = !navigator.language.startsWith("zh");

// Strings become text nodes, so nothing in a message or a cell is ever read as markup.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function translated(tag, className, key) {
  const node = element(tag, className, TEXTS[key][+english]);
  node.dataset.text = key;
  return node;
}

function translate() {
  document.documentElement.lang = english ? "en" : "zh";
  for (const node of document.querySelectorAll("[data-text]")) node.textContent = TEXTS[node.dataset.text][+english];
  for (const node of document.querySelectorAll("[data-hint]")) {
    node.placeholder = TEXTS[node.dataset.hint][+english];
    if (!node.labels.length) node.ariaLabel = node.placeholder;
  }
}

function highlighted(text, facts) {
  const values = facts.map((fact) => (Array.isArray(fact) ? fact[2] : fact)).filter(Boolean);
  if (!values.length) return [text];
  const escaped = values.sort((a, b) => b.length - a.length).map((value) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return text.split(new RegExp(`(${escaped.join("|")})`)).map((part, at) => (at % 2 ? element("mark", "", part) : part));
}

function replyView({ message, kind, facts, candidates }) {
  const sources = facts.map((fact) => element("li", "", [fact].flat().filter(Boolean).join(" · ")));
  const pool = candidates.map(({ text, score, rejected }) =>
    element("li", rejected ? "rejected" : "", text, element("span", "note", rejected ?? score.toFixed(3))),
  );
  const label = translated("span", "kind", kind);
  const summary = element("summary", "", label, translated("span", "", "pool"), ` (${pool.length})`);
  const footer = pool.length ? element("details", "pool", summary, element("ol", "", ...pool)) : label;
  footer.addEventListener("toggle", () => footer.scrollIntoView({ block: "nearest" }));
  const text = element("p", "", ...highlighted(message.content, facts));
  return element("li", "assistant", text, element("ul", "facts", ...sources), footer);
}

function show(item) {
  $("empty").hidden = true;
  $("talk").append(item);
  item.scrollIntoView({ block: "nearest" });
  return item;
}

function report(error) {
  $("error").hidden = !error;
  $("error").textContent = error?.message ?? "";
}

async function post(path, body) {
  const headers = $("key").value ? { Authorization: `Bearer ${$("key").value}` } : {};
  const response = await fetch(path, { method: "POST", headers, body });
  if (response.status === 401) {
    $("locked").hidden = false;
    $("setup").open = true;
  }
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error.message);
  return answer;
}

function dialog(turns) {
  const persona = $("persona").value.split("\n").map((line) => line.trim()).filter(Boolean);
  return { messages: turns, knowledge: [...files.values()].flat(), persona };
}

function listFiles() {
  const items = [...files].map(([name, facts]) => {
    const remove = translated("button", "", "remove");
    remove.onclick = () => files.delete(name) && listFiles();
    return element("li", "", element("span", "", `${name} · ${facts.length}`, translated("span", "", "facts")), remove);
  });
  $("files").replaceChildren(...items);
}

$("file").onchange = async () => {
  report(null);
  for (const file of [...$("file").files]) {
    try {
      files.set(file.name, (await post(`v1/knowledge?name=${encodeURIComponent(file.name)}`, file)).knowledge);
    } catch (error) {
      report(error);
    }
  }
  $("file").value = "";
  listFiles();
};

$("form").onsubmit = async (event) => {
  event.preventDefault();
  const said = { role: "user", content: $("message").value.trim() };
  if (!said.content || $("send").disabled) return;
  report(null);
  $("send").disabled = $("reset").disabled = true;
  $("message").value = "";
  if (matchMedia("(max-width: 44rem)").matches) $("setup").open = false;
  const bubble = show(element("li", "user", element("p", "", said.content)));
  try {
    const body = JSON.stringify({ ...dialog([...messages, said]), candidates: true });
    const [choice] = (await post("v1/chat/completions", body)).choices;
    messages.push(said, { ...choice.message, facts: choice.facts });
    show(replyView(choice));
  } catch (error) {
    bubble.remove();
    $("message").value ||= said.content;
    report(error);
  }
  $("send").disabled = $("reset").disabled = false;
};

$("export").onclick = () => {
  const link = element("a", "");
  link.href = URL.createObjectURL(new Blob([JSON.stringify({ version: 1, ...dialog(messages) }) + "\n"]));
  link.download = "dialog.jsonl";
  link.click();
  URL.revokeObjectURL(link.href);
};

$("reset").onclick = () => {
  messages = [];
  $("talk").replaceChildren();
  $("empty").hidden = false;
};

$("language").onclick = () => {
  english = !english;
  translate();
};

translate();
