// Draws the report from the JSON in the page. Names come from a binary, so they only ever become text nodes.

/**
 * @typedef {{file: string, line: number} | null} Source
 * @typedef {{name: string, type: string, role: string, bit_offset: number | null, bit_size: number | null,
 *   bitfield: boolean, holds?: number}} Member
 * @typedef {{bit_offset: number, bit_size: number, why: string}} Hole
 * @typedef {{size: number, proven: boolean, moves: string[], bit_offsets: (number | null)[]}} Best
 * @typedef {{instances: number, ram_instances: number, ram_freed: number, rom_freed: number, heap_freed: number,
 *   variables: {name: string, instances: number}[]}} Cost
 * @typedef {{id: number, name: string, aliases: string[], kind: string, source: Source, toolchain: boolean,
 *   size: number | null, align: number | null, padding: number | null, members: Member[], holes: Hole[],
 *   variants: {name: string, padding: number, members: Member[]}[], best: Best | null, cost: Cost,
 *   rule: {verdict: string, assumes: string[], note?: string}}} Type
 * @typedef {{size: number, padding: number, freed: number | null, untyped: number | null}} Memory
 * @typedef {{ram: Memory, rom: Memory}} Totals
 * @typedef {{name: string, kind: string, old_size: number | null, new_size: number | null, caused_by: string[],
 *   edits: string[], best_size: number | null, best_order: string[] | null}} Change
 * @typedef {{name: string, old_size: number | null, new_size: number | null, storage: string,
 *   caused_by: string[]}} VariableChange
 * @typedef {{code: string, level: string, type: string | null, message: string, remedy: string,
 *   source: Source}} Finding
 * @typedef {{inputs: {path: string, abi: string | null}[], predicted_for?: string, totals: Totals,
 *   old_totals?: Totals, verdicts?: Record<string, number>, problems: string[], findings: Finding[],
 *   changes?: Change[], variable_changes?: VariableChange[], types: Type[]}} Report
 * @typedef {Node | string} Child
 */

const PAGE = 100;
const MOST_MAP_ROWS = 48;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {Report} */
const report = JSON.parse(byId("data").textContent ?? "");
const typesById = new Map(report.types.map((type) => [type.id, type]));
const typesByName = new Map(report.types.map((type) => [type.name, type]));

/** @param {number | null} value */
const figure = (value) => (value === null ? "?" : value.toLocaleString("en-US"));
/** @param {number} change */
const signed = (change) => (change > 0 ? "+" : "") + figure(change);
/** @param {Source} source */
const place = (source) => (source ? `${source.file}:${source.line}` : "");
/** @param {string} name */
const short = (name) => (name.length > 90 ? `${name.slice(0, 60)}…${name.slice(-29)}` : name);
/** @param {Type} type */
const freed = (type) => type.cost.ram_freed + type.cost.rom_freed + type.cost.heap_freed;
/** @param {Type} type */
const saving = (type) => (type.best ? (type.size ?? 0) - type.best.size : 0);

/** @param {string} tag @param {string} className @param {Child[]} children */
function element(tag, className = "", ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

/** @param {Type | undefined} type @param {string} text @returns {Child} */
function link(type, text) {
  if (!type) return short(text);
  return Object.assign(element("a", "", short(text)), { href: `#type-${type.id}`, title: text });
}

/**
 * A table that shows a page of rows at a time. A heading that starts with `>` is that of a column of numbers.
 * @template T
 * @param {string[]} headings @param {T[]} items @param {(item: T) => Child[]} cells
 */
function table(headings, items, cells) {
  const kinds = headings.map((heading) => (heading.startsWith(">") ? "number" : ""));
  const head = element("tr", "", ...headings.map((heading, i) => element("th", kinds[i], heading.replace(/^>/, ""))));
  const body = element("tbody");
  const more = element("button", "more");
  const grow = () => {
    for (const item of items.slice(body.children.length, body.children.length + PAGE)) {
      body.append(element("tr", "", ...cells(item).map((cell, i) => element("td", kinds[i], cell))));
    }
    more.textContent = `Show more (${figure(items.length - body.children.length)} left)`;
    more.hidden = body.children.length === items.length;
  };
  more.addEventListener("click", grow);
  grow();
  return element("div", "", element("table", "", element("thead", "", head), body), more);
}

/** @param {[string, number][]} parts the class and the size of each @param {number} whole */
function bar(parts, whole) {
  const node = element("div", "bar");
  for (const [kind, size] of parts) {
    node.appendChild(element("span", kind)).style.width = `${(100 * size) / (whole || 1)}%`;
  }
  return node;
}

function showTotals() {
  const names = report.inputs.map((input) => input.path);
  document.title = byId("title").textContent = names.slice(0, 3).join(report.changes ? " → " : ", ");
  const verdicts = Object.entries(report.verdicts ?? {}).filter(([, count]) => count > 0);
  const abi = report.predicted_for ? `predicted for ${report.predicted_for}` : report.inputs[0].abi ?? "unknown machine";
  byId("subtitle").append([abi, ...verdicts.map(([verdict, count]) => `${figure(count)} ${verdict}`)].join(" · "));
  byId("subtitle").after(...report.problems.map((problem) => element("p", "error", `Incomplete: ${problem}`)));
  for (const key of /** @type {const} */ (["ram", "rom"])) {
    const { size, padding, freed, untyped } = report.totals[key];
    const old = report.old_totals?.[key].size;
    const facts = element("p", "", element("span", "waste", `${figure(padding)} B of padding`));
    if (freed !== null) facts.append(" · ", element("span", "gain", `reordering frees ${figure(freed)} B`));
    if (untyped !== null) facts.append(" · ", element("span", "faint", `${figure(untyped)} B without types`));
    const headline = `${figure(size)} B${old === undefined ? "" : ` (${signed(size - old)})`}`;
    const shares = bar([["data", size - padding - (untyped ?? 0)], ["padding", padding], ["untyped", untyped ?? 0]], size);
    byId("totals").append(element("div", "card", key.toUpperCase(), element("strong", "", headline), shares, facts));
  }
}

/** @param {Change[]} changes @param {VariableChange[]} variables */
function showChanges(changes, variables) {
  const section = byId("changes");
  section.hidden = false;
  if (changes.length + variables.length === 0) section.append(element("p", "gain", "No type or variable changed."));
  /** @param {{old_size: number | null, new_size: number | null}} change */
  const sizes = ({ old_size, new_size }) => {
    const growth = (new_size ?? 0) - (old_size ?? 0);
    const cells = [old_size, new_size].map((size) => (size === null ? "–" : figure(size)));
    return [...cells, element("span", growth > 0 ? "waste" : "gain", signed(growth))];
  };
  /** @param {string[]} causes */
  const causedBy = (causes) => (causes.length > 0 ? [`caused by ${causes.map(short).join(", ")}`] : []);
  /** @param {Change} change */
  const why = (change) => {
    const reason = [...change.edits, ...causedBy(change.caused_by)].join("; ") || change.kind;
    const order = change.edits.length > 0 && change.best_order;
    const wayBack = order ? `${figure(change.best_size)} bytes in this order: ${order.join(", ")}` : "";
    return element("div", "", reason, element("div", "gain", wayBack));
  };
  const numbers = [">Before", ">After", ">Change"];
  if (changes.length > 0) section.append(table(["Type", ...numbers, "Why"], changes, (c) => [short(c.name), ...sizes(c), why(c)]));
  if (variables.length > 0) {
    /** @param {VariableChange} change */
    const cells = (change) => [short(change.name), ...sizes(change), change.storage, causedBy(change.caused_by).join()];
    section.append(element("h3", "", "Variables"), table(["Variable", ...numbers, "In", "Why"], variables, cells));
  }
}

function showPicture() {
  /** @param {Type} type @param {number | null} bytes */
  const inRam = (type, bytes) => type.cost.ram_instances * (bytes ?? 0);
  const used = report.types.filter((type) => inRam(type, type.size) > 0);
  const largest = used.sort((a, b) => inRam(b, b.size) - inRam(a, a.size)).slice(0, 6);
  const wasteful = used.sort((a, b) => inRam(b, b.padding) - inRam(a, a.padding)).slice(0, 6);
  const shown = [...new Set([...largest, ...wasteful])];
  if (shown.length === 0) return;
  /** @param {Type} type */
  const cells = (type) => {
    const [size, padding] = [inRam(type, type.size), inRam(type, type.padding)];
    const shares = bar([["data", size - padding], ["padding", padding]], inRam(shown[0], shown[0].size));
    return [link(type, type.name), figure(size), figure(padding), shares];
  };
  const caption = element("p", "faint", "The types that take the most RAM, and those with the most padding there (hatched). A nested type also counts within the one that holds it.");
  byId("picture").append(caption, table(["Type", ">Bytes", ">Its own padding", "Share"], shown, cells));
  byId("picture").hidden = false;
}

/** @type {[string, (type: Type) => number | string | null][]} */
const COLUMNS = [
  ["Type", (type) => type.name],
  [">Size", (type) => type.size],
  [">Best", (type) => type.best?.size ?? 0],
  [">Padding", (type) => type.padding],
  [">Instances", (type) => type.cost.instances],
  [">RAM freed", (type) => type.cost.ram_freed],
  [">ROM freed", (type) => type.cost.rom_freed],
];
const ranked = [...report.types].sort((a, b) => freed(b) - freed(a) || saving(b) - saving(a) || (b.padding ?? 0) - (a.padding ?? 0));
const searchable = new Map(ranked.map((type) => [type, [type.name, ...type.aliases, place(type.source)].join("\n").toLowerCase()]));
const order = { column: -1, descending: true };

function showTypes() {
  const wanted = byId("search").value.trim().toLowerCase();
  const [improvable, toolchain] = [byId("improvable").checked, byId("toolchain").checked || wanted !== ""];
  const types = ranked.filter((type) => (type.best || !improvable) && (toolchain || !type.toolchain) && searchable.get(type)?.includes(wanted));
  const key = COLUMNS[order.column]?.[1];
  if (key) {
    const sign = order.descending ? -1 : 1;
    types.sort((a, b) => sign * (Number((key(a) ?? -1) > (key(b) ?? -1)) - Number((key(a) ?? -1) < (key(b) ?? -1))));
  }
  /** @param {Type} type */
  const cells = (type) => COLUMNS.map(([heading, value]) => {
    const cell = value(type);
    if (typeof cell === "string") return link(type, cell);
    return heading === ">Best" && !type.best ? "–" : figure(cell);
  });
  const view = table(COLUMNS.map(([heading]) => heading), types, cells);
  view.querySelectorAll("th").forEach((heading, column) => {
    const button = element("button", "", heading.textContent ?? "");
    heading.replaceChildren(button);
    if (column === order.column) heading.ariaSort = order.descending ? "descending" : "ascending";
    button.addEventListener("click", () => {
      Object.assign(order, { column, descending: column === order.column ? !order.descending : column > 0 });
      showTypes();
      byId("types").querySelectorAll("button")[column].focus();
    });
  });
  byId("types").replaceChildren(view, types.length === 0 ? element("p", "faint", "No type matches.") : "");
}

/** @param {Member} member */
const label = (member) => member.name || `(${member.role === "field" ? "anonymous" : member.role.replace("_", " ")})`;

/**
 * A picture of a layout, in rows of `rowBytes`.
 * @param {string} title @param {number} size @param {Member[]} members @param {number} rowBytes
 */
function byteMap(title, size, members, rowBytes) {
  const spans = members.map((member, index) => ({ member, index, start: member.bit_offset ?? 8 * size }));
  spans.sort((a, b) => a.start - b.start || (b.member.bit_size ?? 0) - (a.member.bit_size ?? 0));
  const node = element("div", "", element("h3", "", title));
  let [reached, row] = [0, element("div")];
  /** @param {number} end @param {(cell: HTMLElement) => void} decorate */
  const fill = (end, decorate) => {
    while (reached < Math.min(end, 8 * size)) {
      if (reached % (8 * rowBytes) === 0) {
        row = element("div");
        node.append(element("div", "row", element("b", "", String(reached / 8)), row));
      }
      const bits = Math.min(end - reached, 8 * size - reached, 8 * rowBytes - (reached % (8 * rowBytes)));
      const cell = row.appendChild(element("span"));
      cell.style.width = `${(100 * bits) / (8 * rowBytes)}%`;
      decorate(cell);
      reached += bits;
    }
  };
  /** @param {HTMLElement} cell */
  const asPadding = (cell) => void Object.assign(cell, { className: "padding", title: "padding" });
  spans.forEach(({ member, index, start }, position) => {
    const next = spans.find((span, later) => later > position && span.start > start)?.start ?? 8 * size;
    // A base may lend its tail to the next member, and a member of unknown size runs up to it.
    const end = member.role === "field" && member.bit_size !== null ? start + member.bit_size : Math.min(next, start + (member.bit_size ?? Infinity));
    fill(start, asPadding);
    fill(end, (cell) => {
      cell.textContent = cell.title = label(member);
      cell.style.background = `hsl(${90 + ((index * 53) % 200)} 55% var(--lightness))`;
    });
  });
  fill(8 * size, asPadding);
  return node;
}

/** @param {Type} type */
function byteMaps(type) {
  const [size, best] = [type.size ?? 0, type.best];
  let rowBytes = size > 32 ? 16 : 8;
  while (size / rowBytes > MOST_MAP_ROWS) rowBytes *= 2;
  const maps = type.variants.slice(0, PAGE).map((variant) => byteMap(`${variant.name}: ${figure(variant.padding)} bytes unused`, size, [...variant.members, ...type.members], rowBytes));
  if (maps.length === 0) maps.push(byteMap(`As built: ${figure(type.size)} bytes`, size, type.members, rowBytes));
  if (best) {
    const moved = type.members.map((member, index) => ({ ...member, bit_offset: best.bit_offsets[index] }));
    maps.push(byteMap(`${best.proven ? "Best order" : "Best order found"}: ${figure(best.size)} bytes`, best.size, moved, rowBytes));
  }
  return element("div", "maps", ...maps);
}

/** @param {Type} type */
function showDetail(type) {
  const { rule, cost, best } = type;
  const verdict = [rule.verdict, rule.note ?? rule.assumes.join(", ")].filter(Boolean).join(": ");
  const facts = [`${figure(type.size)} bytes, aligned to ${figure(type.align)}`, `${figure(type.padding)} of padding`, verdict, place(type.source)];
  const detail = byId("detail");
  detail.replaceChildren(element("h2", "", `${type.kind} ${type.name}`), element("p", "faint", facts.filter(Boolean).join(" · ")), byteMaps(type));
  if (best) {
    const gain = `Frees ${figure(cost.ram_freed)} B of RAM and ${figure(cost.rom_freed)} B of ROM: ${best.moves.slice(0, 20).join(", ")}.`;
    detail.append(element("p", "gain", gain));
  }
  if (cost.instances > 0) {
    const names = cost.variables.slice(0, 12).map((variable) => `${short(variable.name)} (${figure(variable.instances)})`);
    detail.append(element("p", "", `Instances: ${figure(cost.instances)}, in ${names.join(", ")}${cost.variables.length > 12 ? " and more" : ""}`));
  }
  /** @type {(Member | Hole)[]} */
  const rows = [...type.members, ...type.holes].sort((a, b) => (a.bit_offset ?? Infinity) - (b.bit_offset ?? Infinity));
  rows.push(...type.variants.flatMap((variant) => variant.members.map((member) => ({ ...member, name: `${variant.name}.${member.name}` }))));
  /** @param {number | null} bits */
  const bytes = (bits) => (bits === null ? "?" : `${figure(Math.floor(bits / 8))}${bits % 8 ? `:${bits % 8}` : ""}`);
  detail.append(table([">Offset", ">Size", "Member", "Type"], rows, (row) => [
    bytes(row.bit_offset),
    (row.bit_size ?? 0) % 8 ? `${row.bit_size} bits` : bytes(row.bit_size),
    ...("why" in row ? [element("span", "waste", "padding"), element("span", "waste", row.why)] : [label(row), link(typesById.get(row.holds ?? -1), row.type)]),
  ]));
}

function showFindings() {
  /** @param {Finding} finding */
  const cells = (finding) => [
    element("span", finding.level, `${finding.level}: ${finding.code}`),
    element("div", "", link(typesByName.get(finding.type ?? ""), finding.type ?? ""), element("div", "faint", place(finding.source))),
    element("div", "", finding.message, element("div", "faint", finding.remedy)),
  ];
  byId("findings").append(table(["Kind", "Type", "What, and the remedy"], report.findings, cells));
  byId("findings").hidden = false;
}

function startBrowser() {
  const chosen = () => typesById.get(Number(location.hash.replace("#type-", "") || NaN));
  byId("browser").hidden = false;
  byId("toolchain").checked = ranked.every((type) => type.toolchain);
  for (const id of ["search", "improvable", "toolchain"]) byId(id).addEventListener("input", showTypes);
  addEventListener("hashchange", () => {
    showDetail(chosen() ?? ranked[0]);
    byId("detail").focus();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  showTypes();
  showDetail(chosen() ?? ranked.find((type) => !type.toolchain) ?? ranked[0]);
}

showTotals();
showPicture();
if (report.changes) showChanges(report.changes, report.variable_changes ?? []);
if (ranked.length > 0) startBrowser();
if (report.findings.some((finding) => finding.code !== "changed")) showFindings();
