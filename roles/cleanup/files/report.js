"use strict";
// Text from the cloud reaches the page only through append(), so it is never read as markup.
const find = selector => document.querySelector(selector);
const data = JSON.parse(find("#data").textContent);
const form = find("#filters");
const LABELS = { failed: "failed", deleted: data.planned ? "would delete" : "deleted", idle: "idle", kept: "kept" };
const LISTS = { failed: data.errors, deleted: data.deleted, idle: data.idle, kept: data.kept };
const manyProjects = data.projects.length > 1;
const ranks = new Map(data.projects.map((project, index) => [project.id, index + 1]));
const rankOf = item => ranks.get(item.project_id) ?? ranks.size + 1;
const items = Object.entries(LISTS).flatMap(([verdict, list]) =>
  list.map(item => Object.assign(item, { verdict })).sort((a, b) => rankOf(a) - rankOf(b)));
const ticked = new Set();
let matching = [];

// Words and elements

const number = value => value.toLocaleString("en");
const words = code => code.replaceAll("_", " ").replace(" ip", " IP");
const nameOf = project => project.name || project.id;
const sum = values => values.reduce((total, value) => total + value, 0);
const canTick = item => data.planned && item.verdict === "deleted";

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
  return (list, first = start) => { entries = list; draw(first); };
}

// The head of the page

function drawHead() {
  const subject = data.projects.length === 1 ? `Project ${nameOf(data.projects[0])}` : `${number(data.projects.length)} projects`;
  const place = [subject, data.cloud.name && `cloud ${data.cloud.name}`, data.cloud.region && `region ${data.cloud.region}`];
  find("#place").append(place.filter(Boolean).join(", "));
  find("#written").append(data.planned ? "Nothing has been deleted. " : "",
    `Written ${data.written.slice(0, 16).replace("T", " ")} UTC by portkeeper.openstack.`);
  for (const [verdict, list] of Object.entries(LISTS)) {
    if (list.length || verdict === "deleted" || verdict === "kept") {
      find("#totals").append(make(`li.${verdict}`, make("strong", number(list.length)), ` ${LABELS[verdict]}`));
    }
  }
  const unreadable = data.projects.filter(project => project.error);
  find("#notices").append(make("div",
    data.error && make("p.notice.failed", data.error),
    unreadable.length && make("details.notice.failed",
      make("summary", `${number(unreadable.length)} of the projects could not be read`),
      ...unreadable.map(project => make("p", make("bdi.name", nameOf(project)), `: ${project.error}`))),
    ...data.warnings.map(warning => make("p.notice", warning))));
}

function drawProjects() {
  // As in the ranking, rules and gigabytes are no resources.
  const quotaOf = ({ quota: { security_group_rules, gigabytes, ...counts } }) => sum(Object.values(counts));
  const most = data.projects.reduce((most, project) => Math.max(most, quotaOf(project)), 1);
  const quotaWords = project => Object.entries(project.quota).filter(([, count]) => count)
    .map(([name, count]) => `${number(count)} ${words(count === 1 ? name.replace(/s$/, "") : name)}`).join(", ");
  const figure = (project, text) => make("td.figure", project.error ? "?" : text);
  const row = project => make("tr",
    make("td.figure", number(ranks.get(project.id))),
    make("td.text", button("button.link", () => openProject(project.id), make("bdi", nameOf(project))),
      project.state !== "enabled" && make("span.tag", project.state),
      project.errors && make("span.tag.failed", `${number(project.errors)} failed`)),
    figure(project, number(project.public_addresses)),
    make("td.share", bar(most, { freed: quotaOf(project) })),
    make("td.text", project.error ? `Could not be read: ${project.error}` : quotaWords(project)),
    figure(project, number(project.deleted)),
    figure(project, number(project.kept)),
    figure(project, number(project.idle) + (project.idle_gigabytes ? ` (${number(project.idle_gigabytes)} GiB)` : "")));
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
  const groups = ["deleted", "idle", "kept"].map(verdict => {
    const counts = new Map();
    for (const item of LISTS[verdict]) {
      if (!projectId || item.project_id === projectId) counts.set(item.reason, (counts.get(item.reason) ?? 0) + 1);
    }
    const buttons = [...counts].sort((a, b) => b[1] - a[1]).map(([reason, count]) =>
      button(`button.${verdict}`, () => toggleReason(verdict, reason), `${reason} `, make("strong", number(count))));
    return buttons.length && make("div", make("h3", LABELS[verdict]), ...buttons);
  });
  find("#reasons div").replaceChildren(make("div.row", ...groups.some(Boolean) ? groups : ["Nothing was selected."]));
}

// The resources

function itemRow(item) {
  const size = [item.status, item.size && `${number(item.size)} GiB`, item.vcpus && `${item.vcpus} vCPU`,
    item.ram && `${number(item.ram)} MiB of RAM`].filter(Boolean).join(", ");
  const verdict = make(`span.verdict.${item.verdict}`, LABELS[item.verdict]);
  return make("tr",
    make("td", canTick(item) ? make("label", checkbox(item), verdict) : verdict),
    make("td", words(item.kind), item.made_by && make("small", `by ${item.made_by}`)),
    make("td.text", make("bdi.name", item.name), make("code", item.id),
      manyProjects && make("small", "in ", make("bdi", item.project))),
    make("td.text.notes", item.description && make("p", make("bdi", item.description)),
      ...(item.tags ?? []).map(tag => make("bdi.tag", tag))),
    make("td.age", age(item.age)),
    make("td.text.why", make("code", item.reason), item.detail, size && make("small", size),
      item.held_by?.length && make("details", make("summary", "Held by"),
        ...item.held_by.map(holder => make("p", `${words(holder.kind)} `, make("bdi", holder.name), make("code", holder.id))))));
}

const showItems = pagedTable(find("#resources"), 100, itemRow);

function textOf(item) {
  return item.text ??= [item.id, item.name, item.project, words(item.kind), item.reason, item.detail, item.made_by,
    item.description, ...item.tags ?? []].join("\n").toLowerCase();
}

function applyFilters() {
  const { text, project_id: project, verdict, kind, reason } = Object.fromEntries(new FormData(form));
  const wanted = text.toLowerCase().split(/\s+/).filter(Boolean);
  matching = items.filter(item => (!project || item.project_id === project)
    && (!verdict || (verdict === "ticked" ? ticked.has(item) : item.verdict === verdict))
    && (!kind || item.kind === kind) && (!reason || item.reason === reason)
    && wanted.every(word => textOf(item).includes(word)));
  find("#shown").value = `${number(matching.length)} of ${number(items.length)}`;
  showItems(matching, 0);
  drawApproval();
}

function showProject() {
  const project = data.projects.find(project => project.id === form.elements.project_id.value);
  const where = () => project ? [" in ", make("bdi", nameOf(project))] : [];
  find("#resources h2").replaceChildren("Resources", ...where());
  find("#reasons h2").replaceChildren("Reasons", ...where());
  find("#back").hidden = !project;
  drawReasons(project?.id);
}

function setFilters(values) {
  form.reset();
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  applyFilters();
}

function openProject(id) {
  setFilters({ project_id: id });
  showProject();
  find(id ? "#resources h2" : "#projects tbody button").focus();
}

function toggleReason(verdict, reason) {
  const now = form.elements, isChosen = now.verdict.value === verdict && now.reason.value === reason;
  setFilters({ project_id: now.project_id.value, ...isChosen ? {} : { verdict, reason } });
}

function drawFilters() {
  const offer = (name, choices) => choices.forEach(([value, label]) => form.elements[name].add(new Option(label, value)));
  offer("project_id", data.projects.map(project => [project.id, nameOf(project)]).sort((a, b) => a[1].localeCompare(b[1])));
  offer("verdict", Object.entries(LABELS).filter(([verdict]) => LISTS[verdict].length));
  if (items.some(canTick)) offer("verdict", [["ticked", "ticked"]]);
  for (const key of ["kind", "reason"]) offer(key, [...new Set(items.map(item => item[key]))].sort().map(code => [code, code]));
  form.elements.project_id.hidden = !manyProjects;
  form.elements.project_id.addEventListener("input", showProject);
  form.addEventListener("input", applyFilters);
  form.addEventListener("submit", event => event.preventDefault());
  find("#back").onclick = () => openProject("");
}

// The approval

function checkbox(item) {
  const box = Object.assign(make("input"), { type: "checkbox", checked: ticked.has(item) });
  box.setAttribute("aria-label", `Approve ${words(item.kind)} ${item.name || item.id}`);
  box.onchange = () => tick([item], box.checked);
  return box;
}

function tick(chosen, isTicked) {
  for (const item of chosen) isTicked ? ticked.add(item) : ticked.delete(item);
  find("#saved").replaceChildren();
  drawApproval();
}

function drawApproval() {
  const offered = matching.filter(canTick), here = offered.filter(item => ticked.has(item));
  for (const [id, verb, chosen, isTicked] of [["#tick", "Tick", offered, true], ["#untick", "Untick", here, false]]) {
    find(id).textContent = `${verb} ${number(chosen.length)} matching`;
    find(id).onclick = () => { tick(chosen, isTicked); showItems(matching); };
    setUsable(find(id), chosen.length > 0);
  }
  const elsewhere = ticked.size - here.length;
  find("#ticked").value = `${number(ticked.size)} ticked` + (elsewhere ? `, ${number(elsewhere)} of them outside this filter` : "");
  setUsable(find("#save"), ticked.size > 0);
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
  find("#saved").replaceChildren("To delete these, run this against the same cloud and region: ",
    make("code", "ansible-playbook portkeeper.openstack.cleanup -e @approved.json"));
}

drawHead();
drawProjects();
drawQuotas();
drawFilters();
showProject();
applyFilters();
find("#approval").hidden = !items.some(canTick);
find("#save").onclick = save;
find("#plain").remove();
find("main").hidden = false;
