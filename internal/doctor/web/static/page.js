import { examples } from "./examples.js";
import { element, headline, render } from "./render.js";
import { loadRules } from "./rules.js";

// A text box with more than this in it makes the browser crawl, so larger pastes are attached as files.
const LARGEST_PASTE = 200_000;
const PROMPT = "The diagnosis appears here as you paste.";

const $ = (id) => document.getElementById(id);
const say = (text) => ($("status").textContent = text);

let ask; // runs the rules
let attached = []; // of {name, blob}
let edition = 0; // of the evidence; an answer to an earlier one is dropped
let timer;

function evidence() {
  const text = $("text").value;
  return text.trim() ? [{ name: "paste", blob: new Blob([text]) }, ...attached] : attached;
}

function changed(delay = 0) {
  const mine = ++edition;
  clearTimeout(timer);
  $("answer").ariaBusy = "true";
  timer = setTimeout(async () => {
    let status = PROMPT, view = "";
    try {
      if (evidence().length > 0) {
        say("Reading…");
        const answer = await ask("diagnose", evidence());
        [status, view] = [headline(answer), render(answer)];
      }
    } catch (error) {
      status = `That could not be read here (${error.message}). The command joinery doctor takes files of any size.`;
    }
    if (mine !== edition) return;
    say(status);
    $("answer").replaceChildren(view);
    $("answer").ariaBusy = "false";
  }, delay);
}

function setFiles(files) {
  attached = files;
  $("files").replaceChildren(...files.map((file) => {
    const remove = element("button", "", `${file.name} (${Math.ceil(file.blob.size / 1000).toLocaleString()} kB) ✕`);
    remove.ariaLabel = `Remove ${file.name}`;
    remove.onclick = () => {
      setFiles(attached.filter((other) => other !== file));
      $("text").focus();
    };
    return element("li", "", remove);
  }));
  changed();
}

function attach(blobs) {
  const files = [...attached];
  for (const blob of blobs) {
    const base = blob.name ?? "large paste";
    let name = base;
    for (let n = 2; name === "paste" || files.some((file) => file.name === name); n++) name = `${base} ${n}`;
    files.push({ name, blob });
  }
  setFiles(files);
}

function setText(text) {
  $("text").value = text;
  setFiles([]);
}

async function copyRedacted() {
  say("Hiding secrets…");
  const text = await ask("redact", evidence());
  const caution = "Keys, tokens and passwords are hidden; names, addresses and account ids are not. Read it before you post it.";
  try {
    await navigator.clipboard.writeText(text);
    say(`Copied. ${caution}`);
  } catch { // no clipboard over plain HTTP, or too long after the click
    const link = element("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
    link.download = "redacted.txt";
    link.click();
    say(`Saved as redacted.txt. ${caution}`);
  }
}

function listen() {
  $("text").oninput = () => changed(250);
  $("text").onpaste = (event) => {
    const { files } = event.clipboardData;
    const text = event.clipboardData.getData("text/plain");
    if (text.length <= LARGEST_PASTE && (text || files.length === 0)) return;
    event.preventDefault();
    attach(text ? [new Blob([text])] : files);
  };
  $("add").onclick = () => $("picker").click();
  $("picker").onchange = ({ target }) => {
    attach(target.files);
    target.value = "";
  };
  $("copy").onclick = copyRedacted;
  $("clear").onclick = () => setText("");
  document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  };
  document.ondragleave = () => document.body.classList.remove("dropping");
  document.ondrop = (event) => {
    document.body.classList.remove("dropping");
    if (event.dataTransfer.files.length === 0) return;
    event.preventDefault();
    attach(event.dataTransfer.files);
  };
}

for (const { title, text } of examples) {
  const button = element("button", "", title);
  button.onclick = () => setText(text);
  $("examples").append(button);
}

try {
  ask = await loadRules();
  listen();
  $("evidence").disabled = false;
  $("text").focus();
  changed();
} catch (error) {
  say(`The rules did not load: ${error.message}`);
}
