// Draws an answer. Everything goes in as text nodes, so evidence is never taken for markup.

export function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const section = (title, children) => children.length > 0 && [element("h3", "", title), children];

function excerpt(ref, context) {
  const lines = Object.entries(context[ref.source] ?? {}).filter(([number]) => Math.abs(number - ref.line) <= 2);
  if (!lines.some(([number]) => +number === ref.line)) lines.push([ref.line, ""]);
  return element("div", "excerpt", element("b", "", ref.source), lines.map(([number, text]) => {
    // Of a line that was cut short, the finding's own quotation is the part that matters.
    const line = +number === ref.line ? element("mark", "", text && !text.endsWith("…") ? text : ref.text) : element("div", "", text);
    line.dataset.line = number;
    return line;
  }));
}

function command(text) {
  const copy = element("button", "", "Copy");
  copy.ariaLabel = `Copy ${text}`;
  copy.onclick = () => navigator.clipboard.writeText(text).then(() => (copy.textContent = "Copied"));
  return element("pre", "command", element("code", "", text), navigator.clipboard && copy);
}

function diff(edit) {
  return element("pre", "", element("b", "", `${edit.source}:${edit.line}`),
    edit.remove.map((line) => element("span", "removed", `- ${line}`)),
    edit.add.map((line) => element("span", "added", `+ ${line}`)));
}

function subjects(names) {
  const more = names.length > 8 ? ` and ${names.length - 8} more` : "";
  return names.length > 0 && element("p", "faint", `Affects ${names.slice(0, 8).join(", ")}${more}`);
}

function finding(f, index, context) {
  const role = f.severity === "warning" ? "Warning" : index === 0 ? "Root cause" : "Also";
  return element("article", `card ${f.severity}`,
    element("h2", "", element("span", "", `${role}: `), f.summary),
    element("code", "cause faint", f.cause),
    subjects(f.subjects),
    section("Fix", [element("p", "", f.fix.summary), f.fix.commands.map(command), f.fix.edits.map(diff)]),
    section("Evidence", f.evidence.map((ref) => excerpt(ref, context))),
    section("Explains", f.explains.map((symptom) => element("p", "", symptom))));
}

function undetermined({ symptoms, notes, suspects, context }) {
  return [
    symptoms.slice(0, 3).map((s) => element("article", "card error",
      element("h2", "", s.summary), subjects(s.subjects), s.evidence.map((ref) => excerpt(ref, context)))),
    notes.map((note) => element("p", "card warning", `${note}.`)),
    suspects.map((s, index) => {
      const card = element("details", "card",
        element("summary", "", element("b", "", `Suspect: ${s.summary} `), element("code", "cause", s.cause)), s.collect.map(command));
      card.open = index < 3;
      return card;
    }),
  ];
}

function stages(outcomes) {
  const list = element("ol", "card stages", outcomes.map(({ stage, outcome }) => {
    const item = element("li", outcome, element("i"), stage);
    item.title = item.ariaLabel = `${stage}: ${outcome}`;
    return item;
  }));
  list.ariaLabel = "The stages of a node’s life";
  return list;
}

function coverage({ clear, notChecked }) {
  return element("details", "",
    element("summary", "", `Causes ruled out: ${clear.length}. Not checked: ${notChecked.length}.`),
    notChecked.map(({ cause, needs }) => element("p", "", element("code", "", cause), ` needs ${needs}`)));
}

export function headline(answer) {
  if (!answer.recognised) return "Nothing here was recognised. Try the output of kubectl describe, or a kubelet’s or controller’s log.";
  return {
    diagnosed: "Found the cause.",
    undetermined: "A fault was found, but not its cause. Paste more evidence.",
    healthy: "No fault was found in this evidence.",
  }[answer.verdict];
}

export function render(answer) {
  const unread = answer.unread.map(({ source, reason }) => element("p", "card warning", `Not read: ${source}: ${reason}`));
  return element("div", "", !answer.recognised ? unread : [
    stages(answer.stages),
    answer.verdict === "undetermined" && undetermined(answer),
    answer.findings.map((f, index) => finding(f, index, answer.context)),
    answer.past.map((past) => element("p", "faint", `Earlier: ${past}`)),
    unread,
    coverage(answer),
  ]);
}
