"use strict";
// Text from the cloud reaches the page only through append(), so it is never read as markup.
const find = selector => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const form = find("#filters");
const LABELS = { failed: "failed", deleted: data.planned ? "would delete" : "deleted", noticed: "noticed",
  withdrawn: data.planned ? "would lose notice" : "lost notice", idle: "idle", kept: "kept" };
const LISTS = { failed: data.errors, deleted: data.deleted, noticed: data.noticed ?? [], withdrawn: data.withdrawn ?? [],
  idle: data.idle, kept: data.kept };
const manyProjects = data.projects.length > 1;
const ranks = new Map(data.projects.map((project, index) => [project.id, index + 1]));
const rankOf = item => ranks.get(item.project_id) ?? ranks.size + 1;
const byText = new Intl.Collator("en", { numeric: true }).compare;
const items = Object.entries(LISTS).flatMap(([verdict, list]) => list.map(item => Object.assign(item, { verdict }))
  .sort((a, b) => rankOf(a) - rankOf(b) || byText(a.kind, b.kind) || byText(a.name, b.name)));
const ticked = new Set();
// The key of a column, with a minus before it for the reverse order.
let order = "";
let matching = [];

// Words and elements

const number = value => value.toLocaleString("en");
const words = code => code.replaceAll("_", " ").replace(" ip", " IP").replace(/^dns/, "DNS");
const nameOf = project => project.name || project.id;
const sum = values => values.reduce((total, value) => total + value, 0);
const canTick = item => data.planned && item.verdict === "deleted";
const utc = time => `${time.slice(0, 16).replace("T", " ")} UTC`;

function age(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return seconds === null ? "" : `${Math.floor(seconds / size)} ${unit}`;
}

function make(description, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

function button(description, onclick, ...children) {
  return Object.assign(make(description, ...children), { type: "button", onclick });
}

function bar(scale, parts) {
  const element = make("span.bar");
  element.setAttribute("aria-hidden", "true");
  for (const [kind, value] of Object.entries(parts)) {
    element.appendChild(make(`i.${kind}`)).style.width = `${100 * value / scale}%`;
  }
  return element;
}

// Unlike `disabled`, this leaves the keyboard's focus where it is.
const setUsable = (element, usable) => element.setAttribute("aria-disabled", !usable);

// Only one page of a table is ever in the document. Returns the function that gives the table its entries.
function pagedTable(section, size, drawRow) {
  let entries = [], start = 0;
  const turn = step => () => entries[start + step] && draw(start + step);
  const previous = button("button", turn(-size), "Previous"), next = button("button", turn(size), "Next");
  const position = make("output"), nav = section.querySelector("nav");
  nav.append(previous, position, next);

  function draw(first) {
    start = first;
    section.querySelector("tbody").replaceChildren(...entries.slice(start, start + size).map(drawRow));
    position.value = `${number(start + 1)}–${number(Math.min(start + size, entries.length))} of ${number(entries.length)}`;
    nav.hidden = entries.length <= size;
    setUsable(previous, start > 0);
    setUsable(next, start + size < entries.length);
    if (section.getBoundingClientRect().top < 0 && nav.contains(document.activeElement)) section.scrollIntoView();
  }
  return (list, first = start) => { entries = list; draw(first < list.length ? first : 0); };
}

// The head of the page

function drawHead() {
  const subject = data.projects.length === 1 ? `Project ${nameOf(data.projects[0])}` : `${number(data.projects.length)} projects`;
  const place = [subject, data.cloud.name && `cloud ${data.cloud.name}`, data.cloud.region && `region ${data.cloud.region}`];
  find("#place").append(place.filter(Boolean).join(", "));
  const seconds = Math.max(0, (Date.now() - Date.parse(data.written)) / 1000);
  find("#written").append(data.planned ? "Nothing has been deleted. " : "",
    `Written ${utc(data.written)}, ${age(seconds)} ago, by portkeeper.openstack.`);
  drawSelection();
  for (const [verdict, list] of Object.entries(LISTS)) {
    if (list.length || verdict === "deleted" || verdict === "kept") {
      find("#totals").append(make(`li.${verdict}`, make("strong", number(list.length)), ` ${LABELS[verdict]}`));
    }
  }
  const unreadable = data.projects.filter(project => project.error);
  find("#notices").append(make("div",
    data.error && make("p.notice.failed", data.error),
    seconds > 7 * 86400 && make("p.notice.deleted", `This report is ${Math.floor(seconds / 86400)} days old. `
      + "Each deletion is proven again, but its owner's plans may have changed. Make a new one."),
    unreadable.length && make("details.notice.failed",
      make("summary", `${number(unreadable.length)} of the projects could not be read`),
      ...unreadable.map(project => make("p", make("bdi.name", nameOf(project)), `: ${project.error}`))),
    ...data.warnings.map(warning => make("p.notice", warning))));
}

function drawSelection() {
  const inWords = value => typeof value === "string" ? value : JSON.stringify(value);
  const { select, max_deletions, ...others } = data.options;
  const entries = [select ?? []].flat().map(entry => typeof entry === "object"
    ? Object.entries(entry).map(([key, value]) => `${key}: ${inWords(value)}`).join(", ") : entry);
  find("#selection summary").append(entries.length ? `Selected by ${entries.length === 1 ? "1 entry" : `${entries.length} entries`}`
    : "Selected what portkeeper.openstack made", ...Object.entries(others).map(([key, value]) => `; ${key}: ${inWords(value).slice(0, 60)}`));
  find("#selection").append(...entries.map(entry => make("p", make("bdi", entry))));
}

function drawProjects() {
  // As in the ranking, rules and gigabytes are no resources.
  const quotaOf = ({ quota: { security_group_rules, gigabytes, ...counts } }) => sum(Object.values(counts));
  const most = data.projects.reduce((most, project) => Math.max(most, quotaOf(project)), 1);
  const quotaWords = project => Object.entries(project.quota).filter(([, count]) => count)
    .map(([name, count]) => `${number(count)} ${words(count === 1 ? name.replace(/s$/, "") : name)}`).join(", ");
  const figure = (project, label, text) => {
    const cell = make("td.figure", project.error ? "?" : text);
    cell.dataset.label = label;
    return cell;
  };
  const opener = project => {
    const element = button("button.link", () => openProject(project.id), make("bdi", nameOf(project)));
    element.dataset.project = project.id;
    element.setAttribute("aria-pressed", project.id === form.elements.project_id.value);
    return element;
  };
  const row = project => make("tr",
    make("td.figure", number(ranks.get(project.id))),
    make("td.text", opener(project),
      project.state !== "enabled" && make("span.tag", project.state),
      project.errors && make("span.tag.failed", `${number(project.errors)} failed`)),
    figure(project, "public addresses", number(project.public_addresses)),
    make("td.share", bar(most, { freed: quotaOf(project) })),
    make("td.text", project.error ? `Could not be read: ${project.error}` : quotaWords(project)),
    figure(project, LABELS.deleted, number(project.deleted)),
    LISTS.noticed.length && figure(project, "noticed", number(project.noticed)),
    figure(project, "kept", number(project.kept)),
    figure(project, "idle", number(project.idle) + (project.idle_gigabytes ? ` (${number(project.idle_gigabytes)} GiB)` : "")));
  find("#waiting").hidden = !LISTS.noticed.length;
  find("#projects").hidden = !manyProjects;
  find("#gone").append(LABELS.deleted);
  if (!data.planned) find("#projects h2").textContent = "Projects, by what was won back";
  pagedTable(find("#projects"), 10, row)(data.projects);
}

function drawQuotas() {
  const used = Object.entries(data.quotas ?? {}).filter(([, quota]) => quota.before);
  find("#quotas").hidden = !used.length;
  find("#freed").append(data.planned ? "would be freed" : "freed");
  for (const [name, { limit, before, after }] of used) {
    const line = make("div.line", make("span", words(name)), bar(Math.max(limit, before), { after, freed: before - after }),
      make("span.figure", `${before} → `, make("strong", `${after}`), limit < 0 ? " (no limit)" : ` of ${limit}`));
    find("#quotas").appendChild(line).dataset.quota = name;
  }
}

function drawReasons(projectId) {
  const groups = ["deleted", "noticed", "idle", "kept"].map(verdict => {
    const counts = new Map();
    for (const item of LISTS[verdict]) {
      if (!projectId || item.project_id === projectId) counts.set(item.reason, (counts.get(item.reason) ?? 0) + 1);
    }
    const buttons = [...counts].sort((a, b) => b[1] - a[1]).map(([reason, count]) => {
      const element = button(`button.${verdict}`, () => toggleReason(verdict, reason), `${reason} `, make("strong", number(count)));
      element.setAttribute("aria-pressed", isChosen(verdict, reason));
      return element;
    });
    return buttons.length && make("div", make("h3", LABELS[verdict]), ...buttons);
  });
  find("#reasons div").replaceChildren(make("div.row", ...groups.some(Boolean) ? groups : ["Nothing was selected."]));
}

// The resources

const sizeOf = item => [item.status, item.size && `${number(item.size)} GiB`, item.vcpus && `${item.vcpus} vCPU`,
  item.ram && `${number(item.ram)} MiB of RAM`].filter(Boolean).join(", ");
const dueOf = item => item.notice && `due ${utc(item.notice.due)}${item.notice.new ? " (new)" : ""}`;
const undoOf = item => item.undo === undefined ? "" : item.undo ? "can be restored" : "cannot be restored";
const COLUMNS = { verdict: "Verdict", kind: "Kind", name: "Name and ID", description: "Description and tags", age: "Age", reason: "Why" };

function itemRow(item) {
  const verdict = make(`span.verdict.${item.verdict}`, LABELS[item.verdict]), particulars = sizeOf(item) || item.particulars;
  return make("tr",
    make("td", canTick(item) ? make("label", checkbox(item), verdict) : verdict, item.notice && make("small", dueOf(item)),
      undoOf(item) && make(item.undo ? "small" : "small.lost", undoOf(item))),
    make("td", words(item.kind), item.made_by && make("small", `by ${item.made_by}`)),
    make("td.text", make("bdi.name", item.name), make("code", item.id), particulars && make("small", make("bdi", particulars)),
      manyProjects && make("small", "in ", make("bdi", item.project))),
    make("td.text.notes", item.description && make("p", make("bdi", item.description)),
      ...(item.tags ?? []).map(tag => make("bdi.tag", tag))),
    make("td.age", age(item.age)),
    make("td.text.why", make("code", item.reason), item.detail,
      item.held_by?.length && make("details", make("summary", "Held by"),
        ...item.held_by.map(holder => make("p", `${words(holder.kind)} `, make("bdi", holder.name), make("code", holder.id))))));
}

const showItems = pagedTable(find("#resources"), 100, itemRow);

function textOf(item) {
  return item.text ??= [item.id, item.name, item.project, item.kind, words(item.kind), LABELS[item.verdict], item.reason,
    item.detail, item.made_by, item.particulars, sizeOf(item), dueOf(item), undoOf(item), item.description,
    ...item.tags ?? []].join("\n").toLowerCase();
}

// Without `first`, the table stays on its page.
function applyFilters(first) {
  const { text, project_id: project, verdict, kind, reason } = Object.fromEntries(new FormData(form));
  const wanted = text.toLowerCase().split(/\s+/).filter(Boolean);
  matching = items.filter(item => (!project || item.project_id === project)
    && (!verdict || (verdict === "ticked" ? ticked.has(item) : item.verdict === verdict))
    && (!kind || item.kind === kind) && (!reason || item.reason === reason)
    && wanted.every(word => textOf(item).includes(word)));
  const key = order.replace("-", ""), sign = order.startsWith("-") ? -1 : 1;
  if (key) matching.sort((a, b) => sign * (key === "age" ? a.age - b.age : byText(a[key] ?? "", b[key] ?? "")));
  for (const head of document.querySelectorAll("#resources th")) {
    head.setAttribute("aria-sort", head.dataset.key !== key ? "none" : sign > 0 ? "ascending" : "descending");
  }
  find("#shown").value = `${number(matching.length)} of ${number(items.length)}`;
  find("#none").hidden = matching.length > 0;
  showItems(matching, first);
  drawApproval();
}

function drawView() {
  const project = data.projects.find(project => project.id === form.elements.project_id.value);
  const where = () => project ? [" in ", make("bdi", nameOf(project))] : [];
  find("#resources h2").replaceChildren("Resources", ...where());
  find("#reasons h2").replaceChildren("Reasons", ...where());
  find("#back").hidden = !project;
  for (const opener of document.querySelectorAll("[data-project]")) {
    opener.setAttribute("aria-pressed", opener.dataset.project === project?.id);
  }
  drawReasons(project?.id);
  applyFilters(0);
}

// The filters are in the URL, so that a reload and Back keep them. A viewer that sandboxes the page may forbid that.
function changeView(values, isStep = true) {
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  const query = new URLSearchParams([...new FormData(form), ["order", order]].filter(([, value]) => value));
  try { history[isStep ? "pushState" : "replaceState"](null, "", `#${query}`); } catch { /* they last until a reload */ }
  drawView();
}

function readView() {
  const query = new URLSearchParams(location.hash.slice(1));
  form.reset();
  for (const [name] of [...new FormData(form)]) {
    const field = form.elements[name];
    field.value = query.get(name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  order = Object.hasOwn(COLUMNS, (query.get("order") ?? "").replace("-", "")) ? query.get("order") : "";
  drawView();
}

function showResources() {
  find("#resources h2").focus({ preventScroll: true });
  find("#resources").scrollIntoView();
}

function openProject(id) {
  changeView({ project_id: id, text: "", verdict: "", kind: "", reason: "" });
  id ? showResources() : find("#projects tbody button").focus();
}

const isChosen = (verdict, reason) => form.elements.verdict.value === verdict && form.elements.reason.value === reason;

function toggleReason(verdict, reason) {
  changeView(isChosen(verdict, reason) ? { verdict: "", reason: "" } : { verdict, reason, kind: "" });
  showResources();
}

function drawFilters() {
  const offer = (name, choices) => choices.forEach(([value, label]) => form.elements[name].add(new Option(label, value)));
  offer("project_id", data.projects.map(project => [project.id, nameOf(project)]).sort((a, b) => a[1].localeCompare(b[1])));
  offer("verdict", Object.entries(LABELS).filter(([verdict]) => LISTS[verdict].length));
  if (items.some(canTick)) offer("verdict", [["ticked", "ticked"]]);
  for (const key of ["kind", "reason"]) offer(key, [...new Set(items.map(item => item[key]))].sort().map(code => [code, code]));
  for (const [key, title] of Object.entries(COLUMNS)) {
    const sort = () => { order = order === key ? `-${key}` : key; changeView({}, false); };
    find("#resources thead tr").appendChild(make(key === "age" ? "th.age" : "th", button("button", sort, title))).dataset.key = key;
  }
  form.elements.project_id.hidden = !manyProjects;
  form.addEventListener("input", event => changeView({}, event.target.name !== "text"));
  form.addEventListener("submit", event => event.preventDefault());
  addEventListener("popstate", readView);
  find("#back").onclick = () => openProject("");
}

// The approval

// Ticks are kept for this one report, by their place in it.
const STORED = `portkeeper ticks ${data.digest}`;

function readTicks() {
  try {
    const marks = localStorage.getItem(STORED) ?? "";
    items.forEach((item, index) => marks[index] === "x" && canTick(item) && ticked.add(item));
  } catch { /* storeTicks warns */ }
}

function storeTicks() {
  try {
    ticked.size ? localStorage.setItem(STORED, items.map(item => ticked.has(item) ? "x" : "-").join("")) : localStorage.removeItem(STORED);
  } catch {
    onbeforeunload = event => { if (ticked.size) event.preventDefault(); };
  }
}

function checkbox(item) {
  const box = Object.assign(make("input"), { type: "checkbox", checked: ticked.has(item) });
  box.setAttribute("aria-label", `Approve ${words(item.kind)} ${item.name || item.id}`);
  box.onchange = () => {
    tick([item], box.checked);
    form.elements.verdict.value === "ticked" ? applyFilters() : drawApproval();
  };
  return box;
}

function tick(chosen, isTicked) {
  for (const item of chosen) isTicked ? ticked.add(item) : ticked.delete(item);
  storeTicks();
}

function drawApproval(isSaved = false) {
  const offered = matching.filter(canTick), here = offered.filter(item => ticked.has(item));
  for (const [id, chosen, isTicked] of [["#tick", offered, true], ["#untick", here, false], ["#clear", [...ticked], false]]) {
    if (id !== "#clear") find(id).textContent = `${isTicked ? "Tick" : "Untick"} ${number(chosen.length)} matching`;
    find(id).onclick = () => { tick(chosen, isTicked); applyFilters(); };
    setUsable(find(id), chosen.length > 0);
  }
  const elsewhere = ticked.size - here.length;
  find("#ticked").value = `${number(ticked.size)} ticked` + (elsewhere ? `, ${number(elsewhere)} of them outside this filter` : "");
  setUsable(find("#save"), ticked.size > 0);
  find("#holds").replaceChildren(...ticked.size ? whatIsTicked(isSaved) : []);
}

function whatIsTicked(isSaved) {
  const projects = new Map();
  for (const item of items.filter(item => ticked.has(item))) {
    if (!projects.has(item.project_id)) projects.set(item.project_id, { name: item.project, kinds: new Map() });
    const { kinds } = projects.get(item.project_id);
    kinds.set(item.kind, (kinds.get(item.kind) ?? 0) + 1);
  }
  const counts = kinds => [...kinds].map(([kind, count]) => `${number(count)} ${words(kind)}${count === 1 ? "" : "s"}`).join(", ");
  const lost = [...ticked].filter(item => item.undo === false).length;
  const ids = new Set([...ticked].map(item => item.id));
  const held = [...ticked].filter(item => item.port_id && !ids.has(item.port_id)).length;
  return [
    make("p", `${isSaved ? "The saved approved.json holds" : "approved.json would hold"} ${number(ticked.size)} to delete`,
      lost && make("strong", `, of which ${number(lost)} cannot be restored`), ":"),
    make("ul", ...[...projects.values()].map(({ name, kinds }) => make("li", make("bdi.name", name), `: ${counts(kinds)}`))),
    ...held ? [make("p.held", `${number(held)} of them will stay with a port that is not ticked.`)] : [],
    ...isSaved ? [make("p", "To delete what it holds, run this against the same cloud and region: ",
      make("code", "ansible-playbook portkeeper.openstack.cleanup -e @approved.json"))] : [],
  ];
}

function save() {
  if (!ticked.size) return;
  const variables = {
    ...data.approval,
    portkeeper_cleanup_max_deletions: ticked.size,
    // Ansible would run a template in this file, so nothing but the characters of an ID gets into it.
    portkeeper_cleanup_approved: [...ticked].map(item => item.id).filter(id => /^[\w-]+$/.test(id)).sort(),
  };
  const file = new Blob([JSON.stringify(variables, null, 1), "\n"], { type: "application/json" });
  Object.assign(make("a"), { href: URL.createObjectURL(file), download: "approved.json" }).click();
  drawApproval(true);
}

drawHead();
drawFilters();
drawProjects();
drawQuotas();
readTicks();
readView();
find("#approval").hidden = !items.some(canTick);
find("#save").onclick = save;
find("#plain").remove();
find("main").hidden = false;
