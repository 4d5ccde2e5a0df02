// @ts-check
// The address, the list and its filters, the decision bar and the keys.

{
  const FILTERS = ["q", "status", "level", "grant", "pack", "changed"];
  /** How many matching files are named under a skill. */
  const MOST_HITS = 3;
  const form = /** @type {HTMLFormElement} */ (byId("filters"));
  const note = /** @type {HTMLInputElement} */ (byId("note"));
  /** @type {(name: string) => HTMLInputElement} */
  const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
  /** @type {(id: string) => HTMLDialogElement} */
  const dialog = (id) => /** @type {HTMLDialogElement} */ (byId(id));

  const articles = all(document, "article");
  /**
   * By risk, as the page was written.
   * @type {Unit[]}
   */
  const units = all(document, "#rows > li").map((row, index) => {
    const [article, facts] = [articles[index], row.dataset];
    /** @type {FileInfo[] | undefined} */
    let files;
    const parse = () => {
      files ??= /** @type {FileInfo[]} */ (JSON.parse(article.dataset.files ?? "[]"));
      return files;
    };
    return { key: facts.key ?? "", target: facts.target ?? "", row, article, facts, files: parse };
  });

  /** @type {() => URLSearchParams} */
  const address = () => new URLSearchParams(location.hash.slice(1));
  /**
   * The skills that pass the filters. It keeps its order while one is open.
   * @type {Unit[]}
   */
  let listed = [];
  /** @type {Unit | undefined} */
  let open;
  /** @type {string | undefined} */
  let listedFor;
  /** Counts calls of `route`, so that a slow one gives way to a later one. */
  let routes = 0;

  /**
   * Changes some keys of the address. An empty value removes its key.
   * @type {(keys: Record<string, string>) => string}
   */
  const hashWith = (keys) => {
    const next = address();
    if ("unit" in keys) for (const key of ["file", "line", "at"]) next.delete(key);
    for (const [key, value] of Object.entries(keys)) value ? next.set(key, value) : next.delete(key);
    return `#${String(next).replaceAll("%2F", "/")}`;
  };

  /** @type {(keys: Record<string, string>, replaces?: boolean) => Promise<void>} */
  const go = (keys, replaces = false) => {
    if (replaces) history.replaceState(null, "", hashWith(keys));
    else history.pushState(null, "", hashWith(keys));
    return route();
  };

  /** @type {(unit: Unit) => boolean} */
  const isUndecided = (unit) =>
    !["approved", "rejected"].includes(unit.facts.status ?? "") && !saved.mark(unit).decision;

  /** @type {(unit: Unit, keys: URLSearchParams) => boolean} */
  const passes = (unit, keys) => {
    const marked = saved.mark(unit).decision ? "marked" : "";
    // The open skill stays in the list when it is marked, or "next" would have nowhere to start.
    const undecided = isUndecided(unit) || (marked && unit === open) ? "undecided" : "";
    const status = `${unit.facts.status} ${marked} ${undecided}`;
    const has = { status, level: unit.facts.levels, grant: unit.facts.grants, changed: unit.facts.changed };
    const inPack = !keys.get("pack") || keys.get("pack") === unit.facts.pack;
    return (
      inPack &&
      Object.entries(has).every(([key, own]) => !keys.get(key) || own?.split(" ").includes(keys.get(key) ?? ""))
    );
  };

  /**
   * How well `unit` matches, from 0 for its exact id, and links to the files that match.
   * @type {(unit: Unit, phrase: string) => Promise<{rank: number, hits: HTMLElement[]}>}
   */
  const search = async (unit, phrase) => {
    const id = texts.fold(unit.facts.id ?? "");
    const about = texts.fold(`${id} ${unit.facts.pack} ${unit.article.textContent}`);
    const files = unit.files();
    const lines = await Promise.all(files.map(({ text }) => (text ? texts.findLine(text, phrase) : 0)));
    const found = files
      .map((file, index) => ({ file, line: lines[index], isNamed: texts.fold(file.path).includes(phrase) }))
      .filter(({ line, isNamed }) => line || isNamed)
      .sort((a, b) => Number(b.isNamed) - Number(a.isNamed));
    /** @type {HTMLElement[]} */
    const hits = found.slice(0, MOST_HITS).map(({ file, line }) => {
      const keys = { unit: unit.key, file: file.path, line: line ? String(line) : "" };
      return linkTo(keys, make("code", "", line ? `${file.path}:${line}` : file.path));
    });
    if (found.length > MOST_HITS) hits.push(make("span", "", `and ${counted(found.length - MOST_HITS, "more file")}`));
    const isDescribed = phrase.split(/\s+/).every((word) => about.includes(word));
    return {
      rank: [id === phrase, id.includes(phrase), found[0]?.isNamed, isDescribed, found[0]].findIndex(Boolean),
      hits,
    };
  };

  /** @type {(keys: URLSearchParams, phrase: string, isLatest: () => boolean) => Promise<void>} */
  const filter = async (keys, phrase, isLatest) => {
    const passing = units.filter((unit) => passes(unit, keys));
    if (phrase) byId("count").textContent = "Searching…";
    const results = await Promise.all(
      passing.map(async (unit) => ({ unit, ...(phrase ? await search(unit, phrase) : { rank: 0, hits: [] }) })),
    );
    if (!isLatest()) return;
    /** @type {(unit: Unit) => number} */
    const isDone = (unit) => Number(!isUndecided(unit) && !(unit === open && saved.mark(unit).decision));
    const matching = results
      .filter(({ rank }) => rank >= 0)
      .sort((a, b) => a.rank - b.rank || isDone(a.unit) - isDone(b.unit));
    for (const { unit, hits } of matching) unit.row.lastElementChild?.replaceChildren(...hits);
    listed = matching.map(({ unit }) => unit);
    const rows = document.createDocumentFragment();
    for (const { row } of listed) rows.append(row);
    byId("rows").replaceChildren(rows);
    byId("count").textContent = `(${listed.length} of ${units.length})`;
    byId("no-match").hidden = listed.length > 0 || units.length === 0;
  };

  /**
   * Shows the reviewer's marks wherever they appear.
   * @type {() => void}
   */
  const showMarks = () => {
    let marked = 0;
    for (const unit of units) {
      const { decision } = saved.mark(unit);
      if (decision) marked++;
      if (decision !== (unit.facts.mark ?? "")) {
        unit.facts.mark = decision;
        all(unit.row, ".mark")[0].textContent = decision && `to ${decision}`;
      }
    }
    byId("undecided").textContent = String(units.filter(isUndecided).length);
    byId("marked").textContent = String(marked);
    byId("unsaved").hidden = saved.isKept();
    if (!open) return;
    const mark = saved.mark(open);
    if (note.value !== mark.note) note.value = mark.note;
    for (const decision of ["approve", "reject"]) {
      byId(decision).ariaPressed = String(mark.decision === decision);
      byId(decision).toggleAttribute("disabled", !saved.canMark(open, decision));
    }
  };

  // The address can change a moment before the page hears of it.
  let shownHash = "";

  /**
   * Makes the page show what the address says.
   * @type {() => Promise<void>}
   */
  const route = async () => {
    const [keys, turn, before] = [address(), ++routes, open];
    const isLatest = () => turn === routes;
    const phrase = texts.fold(keys.get("q") ?? "").trim();
    document.body.ariaBusy = "true";
    shownHash = location.hash;
    open = units.find(({ key }) => key === keys.get("unit"));
    for (const name of FILTERS) {
      if (name === "changed") field(name).checked = keys.has(name);
      else if (field(name).value !== (keys.get(name) ?? "")) field(name).value = keys.get(name) ?? "";
    }
    const filters = JSON.stringify(FILTERS.map((name) => keys.get(name)));
    if (!open || filters !== listedFor) await filter(keys, phrase, isLatest);
    if (!isLatest()) return;
    listedFor = filters;
    for (const article of all(document, "article.open")) article.classList.remove("open");
    open?.article.classList.add("open");
    document.body.classList.toggle("reading", Boolean(open));
    document.title = open ? `${open.facts.id} · Skill review` : "Skill review";
    byId("gone").hidden = Boolean(open) || !keys.get("unit");
    const position = open ? listed.indexOf(open) : -1;
    byId("position").textContent = position < 0 ? "" : `${position + 1} of ${listed.length}`;
    byId("open-name").textContent = open?.facts.id ?? "";
    byId("previous").toggleAttribute("disabled", position <= 0);
    byId("next").toggleAttribute("disabled", position + 1 >= listed.length);
    showMarks();
    await viewer.show(open, phrase);
    if (!isLatest()) return;
    await (open ? showPlace(open, keys) : showList(before, keys));
    if (isLatest()) document.body.ariaBusy = "false";
  };

  /** @type {(unit: Unit, keys: URLSearchParams) => Promise<void>} */
  const showPlace = async (unit, keys) => {
    const [file, line] = [keys.get("file") ?? "", Number.parseInt(keys.get("line") ?? "", 10) || 0];
    const scrolled = history.state;
    for (const row of all(document, ".row.chosen")) row.classList.remove("chosen");
    if (viewer.select(file)) (await viewer.scrollTo(file, line, "center"))?.classList.add("chosen");
    else {
      scrollTo(0, 0);
      unit.article.focus({ preventScroll: true });
    }
    if (scrolled?.line) await viewer.scrollTo(scrolled.file, scrolled.line, "start");
    viewer.fillBlocks();
  };

  /** @type {(left: Unit | undefined, keys: URLSearchParams) => void} */
  const showList = (left, keys) => {
    const section = document.getElementById(`at=${keys.get("at")}`);
    if (section) section.scrollIntoView();
    else if (left) focusRow(listed.includes(left) && isUndecided(left) ? left : listed[0]);
  };

  /** @type {(unit: Unit | undefined) => void} */
  const focusRow = (unit) => (unit ? all(unit.row, "a")[0] : field("q")).focus();

  /** @type {(step: number) => void} */
  const stepUnit = (step) => {
    const from = open ?? listed.find(({ row }) => row.contains(document.activeElement));
    const next = listed[from ? listed.indexOf(from) + step : 0];
    if (next && open) go({ unit: next.key });
    else if (next) focusRow(next);
    else if (open && step > 0) go({ unit: "" });
  };

  /** @type {() => number} */
  const fileIndex = () => viewer.views().findIndex(({ file }) => file.path === address().get("file"));

  /** @type {(step: number) => void} */
  const stepFile = (step) => {
    const file = viewer.views()[fileIndex() + step]?.file.path;
    if (file || step < 0) go({ file: file ?? "", line: "" }, true);
  };

  /** @type {(step: number) => void} */
  const stepFinding = (step) => {
    const paths = viewer.views().map(({ file }) => file.path);
    const [index, line] = [fileIndex(), Number(address().get("line"))];
    const beyond = viewer
      .findingPlaces()
      .filter((place) => (paths.indexOf(place.file) - index || place.line - line) * step > 0);
    const next = beyond.at(step > 0 ? 0 : -1);
    if (next) go({ file: next.file, line: next.line ? String(next.line) : "" }, true);
  };

  /**
   * Marks the current file as read, and goes on to the next that is not.
   * @type {() => void}
   */
  const markRead = () => {
    const [views, index] = [viewer.views(), Math.max(0, fileIndex())];
    views[index]?.read.click();
    const next = views.slice(index + 1).find(({ file, read }) => viewer.needsReading(file) && !read.checked);
    if (next && views[index].read.checked) go({ file: next.file.path, line: "" }, true);
  };

  /**
   * Sets a decision, or takes it back if it is set.
   * @type {(decision: "approve" | "reject") => void}
   */
  const decide = (decision) => {
    if (!open || !saved.canMark(open, decision)) return;
    const isNew = saved.mark(open).decision !== decision;
    saved.setMark(open, { decision: isNew ? decision : "", note: note.value });
    showMarks();
    byId("said").textContent = isNew ? `Marked to ${decision}` : "Mark removed";
    if (isNew && decision === "reject" && !note.value) note.focus();
  };

  /** @type {() => void} */
  const showCommands = () => {
    /** @type {(decision: string) => Unit[]} */
    const marked = (decision) => units.filter((unit) => saved.mark(unit).decision === decision);
    const [approved, rejected] = [marked("approve"), marked("reject")];
    const waiting = units.filter(
      (unit) =>
        "shared" in unit.facts && isUndecided(unit) && approved.some(({ facts }) => facts.pack === unit.facts.pack),
    );
    byId("tally").textContent =
      `${approved.length} to approve, ${rejected.length} to reject, ${units.filter(isUndecided).length} undecided.`;
    byId("shared-waiting").hidden = waiting.length === 0;
    all(byId("shared-waiting"), "span")[0].replaceChildren(
      ...waiting.flatMap(({ key, facts }) => [" ", linkTo({ unit: key }, facts.pack ?? "")]),
    );
    byId("commands").textContent = saved.commands(units);
    byId("copy").textContent = "Copy";
    dialog("sign").classList.toggle("empty", approved.length + rejected.length === 0);
    if (!dialog("sign").open) dialog("sign").showModal();
    byId("copy").focus();
  };

  /** @type {Record<string, () => void>} */
  const buttons = {
    approve: () => decide("approve"),
    reject: () => decide("reject"),
    previous: () => stepUnit(-1),
    next: () => stepUnit(1),
    start: () => go({ unit: (listed.find(isUndecided) ?? listed[0])?.key ?? "" }),
    "show-commands": showCommands,
    "show-keys": () => dialog("keys").showModal(),
    copy: async () => {
      getSelection()?.selectAllChildren(byId("commands"));
      const copied = navigator.clipboard?.writeText(saved.commands(units)).then(
        () => true,
        () => false,
      );
      byId("copy").textContent = (await copied) ? "Copied" : "Selected: press Ctrl+C or ⌘C to copy";
    },
    clear: () => {
      if (!confirm("Remove your marks and notes from every skill on this page?")) return;
      for (const unit of units) saved.setMark(unit, { decision: "", note: "" });
      showCommands();
      route();
    },
  };
  for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);

  /** @type {Record<string, () => void>} */
  const anywhere = {
    j: buttons.next,
    k: buttons.previous,
    s: showCommands,
    "?": buttons["show-keys"],
    "/": () => (open ? go({ unit: "" }) : Promise.resolve()).then(() => field("q").select()),
  };
  /** @type {Record<string, () => void>} */
  const whileReading = {
    n: () => stepFile(1),
    p: () => stepFile(-1),
    f: () => stepFinding(1),
    F: () => stepFinding(-1),
    v: markRead,
    a: buttons.approve,
    r: buttons.reject,
    c: () => note.focus(),
    u: () => go({ unit: "" }),
  };

  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]"))
      return;
    if (target instanceof HTMLElement && target.matches("select, input:not([type=checkbox])")) {
      if (target === note && (key === "Enter" || key === "Escape")) open?.article.focus({ preventScroll: true });
      if (target === field("q") && key === "Enter") {
        event.preventDefault();
        route().then(() => focusRow(listed[0]));
      }
      return;
    }
    const action = anywhere[key] ?? (open && whileReading[key]);
    // A key that is held down must not tick off files or skills.
    if (!action || (event.repeat && "arv".includes(key))) return;
    event.preventDefault();
    action();
  });

  addEventListener("click", (event) => {
    const link = event.target instanceof Element && event.target.closest("a.go");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    dialog("sign").close();
    const keys = Object.fromEntries(new URLSearchParams(link.getAttribute("href")?.slice(1)));
    if (!link.classList.contains("number")) return void go(keys);
    // The line is under the pointer already, so nothing scrolls.
    history.replaceState(null, "", hashWith(keys));
    shownHash = location.hash;
    viewer.select(keys.file);
    for (const row of all(document, ".row.chosen")) row.classList.remove("chosen");
    link.parentElement?.classList.add("chosen");
  });

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const chosen = new FormData(form);
    go({ unit: "", ...Object.fromEntries(FILTERS.map((name) => [name, String(chosen.get(name) ?? "")])) }, true);
  });
  note.addEventListener("input", () => open && saved.setMark(open, { ...saved.mark(open), note: note.value }));

  // The address follows the reader from file to file, and the history entry keeps the line.
  let scrollTimer = 0;
  addEventListener("scroll", () => {
    clearTimeout(scrollTimer);
    scrollTimer = setTimeout(() => {
      if (!open || document.body.ariaBusy === "true" || location.hash !== shownHash) return;
      const { files, line } = viewer.inSight();
      const file = address().get("file") ?? "";
      const hasLeft = file ? !files.includes(file) : line > 0;
      history.replaceState({ file: files[0], line }, "", hashWith(hasLeft ? { file: files[0] ?? "", line: "" } : {}));
      shownHash = location.hash;
      if (hasLeft) viewer.select(files[0]);
    }, 150);
  });

  addEventListener("storage", () => {
    saved.reload();
    showMarks();
    viewer.showProgress();
  });
  addEventListener("hashchange", route);
  history.scrollRestoration = "manual";
  document.body.classList.add("scripted");
  route();
}
