// @ts-check
// The files of one skill. Pack text reaches the document only as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} classes
 * @param {...(Node | string)} children
 */
const make = (tag, classes, ...children) => {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...children);
  return element;
};

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(parent: ParentNode, selector: string) => HTMLElement[]} */
const all = (parent, selector) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * A link that changes some keys of the address.
 * @type {(keys: Record<string, string>, ...children: (Node | string)[]) => HTMLAnchorElement}
 */
const linkTo = (keys, ...children) =>
  Object.assign(make("a", "go", ...children), { href: `#${new URLSearchParams(keys)}` });

const HIDDEN = /(?!\t)[\p{Cc}\p{Default_Ignorable_Code_Point}\u2028\u2029]/u;
const EACH_HIDDEN = new RegExp(HIDDEN, "gu");

/**
 * Adds `text` to `parent`, with each character that would be drawn as nothing named.
 * @type {(parent: HTMLElement, text: string) => HTMLElement}
 */
const appendVisible = (parent, text) => {
  let from = 0;
  for (const { 0: char, index } of text.matchAll(EACH_HIDDEN)) {
    // Emoji and several scripts need one joiner or selector after a visible character.
    const previous = index > from ? text[index - 1] : "";
    if ("\u200c\u200d\ufe0f".includes(char) && /\P{ASCII}/u.test(previous) && !HIDDEN.test(previous)) continue;
    const code = char.codePointAt(0) ?? 0;
    const isTag = code > 0xe0020 && code < 0xe007f;
    const name = `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
    const shown = make("span", "hidden-char", isTag ? `tag ${String.fromCodePoint(code - 0xe0000)}` : name);
    parent.append(text.slice(from, index), Object.assign(shown, { title: `The hidden character ${name}` }));
    from = index + char.length;
  }
  parent.append(text.slice(from));
  return parent;
};

// biome-ignore lint/correctness/noUnusedVariables: page.js uses it
const viewer = (() => {
  /** Unchanged lines shown around a change or a finding. */
  const CONTEXT = 3;
  /** Rows are made, and laid out, in blocks of this many. */
  const BLOCK_ROWS = 60;
  /** Past this many rows of a file, or bytes of a skill, the rest waits for a click. */
  const MOST_ROWS = 10_000;
  const MOST_OPEN_BYTES = 1 << 20;

  /**
   * @typedef {object} FileView
   * @property {FileInfo} file
   * @property {HTMLElement} section
   * @property {HTMLElement} body
   * @property {HTMLElement} toggle
   * @property {HTMLInputElement} read
   * @property {HTMLElement} link
   * @property {Map<number, HTMLElement[]>} findings By line. Those about the whole file are at 0.
   * @property {boolean} isDrawn
   */

  /** @type {FileView[]} */
  let views = [];
  /** @type {Unit | undefined} */
  let unit;
  let phrase = "";
  /**
   * Blocks that have their height but not yet their rows.
   * @type {Map<HTMLElement, () => void>}
   */
  const unfilled = new Map();
  let timer = 0;

  /**
   * Fills the blocks that are in sight, and the others bit by bit, so that the browser's own search sees all.
   * @type {() => void}
   */
  const fillBlocks = () => {
    clearTimeout(timer);
    const near = [...unfilled.keys()].filter((block) => {
      const { top, bottom, height } = block.getBoundingClientRect();
      return height > 0 && top < innerHeight * 1.5 && bottom > -innerHeight / 2;
    });
    for (const block of near.length ? near : [...unfilled.keys()].slice(0, 8)) unfilled.get(block)?.();
    if (unfilled.size) timer = setTimeout(fillBlocks, 30);
  };

  /** @type {(text: string) => Span[]} */
  const phraseSpans = (text) => {
    const lower = text.toLowerCase();
    const at = phrase && lower.length === text.length ? lower.indexOf(phrase) : -1;
    return at < 0 ? [] : [[at, at + phrase.length]];
  };

  /** @type {(view: FileView, row: Row) => HTMLElement[]} */
  const drawRow = ({ file, findings }, row) => {
    const code = make("code", "");
    let from = 0;
    for (const [start, end] of row.pair ? texts.changedWords(row.text, row.pair.text) : phraseSpans(row.text)) {
      appendVisible(code, row.text.slice(from, start)).append(
        appendVisible(make("mark", ""), row.text.slice(start, end)),
      );
      from = end;
    }
    appendVisible(code, row.text.slice(from));
    if (row.lacksNewline && row.sign !== " ") code.append(make("span", "hidden-char", "no newline at end of file"));
    const number = row.now
      ? linkTo({ unit: unit?.key ?? "", file: file.path, line: String(row.now) })
      : make("span", "");
    number.classList.add("number");
    number.tabIndex = -1;
    number.dataset.number = String(row.now || row.old);
    const tag = row.sign === "+" ? "ins" : row.sign === "-" ? "del" : "div";
    const element = make(tag, "row", number, code);
    if (row.now) element.dataset.line = String(row.now);
    const here = row.now ? (findings.get(row.now) ?? []) : [];
    return [element, ...here.map((found) => /** @type {HTMLElement} */ (found.cloneNode(true)))];
  };

  /** @type {(view: FileView, rows: Row[]) => HTMLElement[]} */
  const blocksOf = (view, rows) => {
    const blocks = [];
    for (let start = 0; start < rows.length; start += BLOCK_ROWS) {
      const [block, own] = [make("div", "block"), rows.slice(start, start + BLOCK_ROWS)];
      block.style.setProperty("--rows", String(own.length));
      block.dataset.last = String(own.findLast((row) => row.now)?.now ?? 0);
      unfilled.set(block, () => {
        unfilled.delete(block);
        block.append(...own.flatMap((row) => drawRow(view, row)));
      });
      blocks.push(block);
    }
    return blocks;
  };

  /**
   * A button that stands for `rows`.
   * @type {(view: FileView, rows: Row[]) => HTMLElement}
   */
  const folded = (view, rows) => {
    const kind = view.file.patch && rows.every((row) => row.sign === " ") ? "unchanged line" : "more line";
    const button = make("button", "fold", `Show ${counted(rows.length, kind)}`);
    button.addEventListener("click", () => {
      const rest = rows.length > MOST_ROWS ? [folded(view, rows.slice(MOST_ROWS))] : [];
      button.replaceWith(...blocksOf(view, rows.slice(0, MOST_ROWS)), ...rest);
      view.section.focus({ preventScroll: true });
      fillBlocks();
    });
    return button;
  };

  /**
   * Draws a file, with `line` among the rows that are not folded.
   * @type {(view: FileView, line: number) => Promise<void>}
   */
  const draw = async (view, line) => {
    const { file, body, findings } = view;
    const [text, patch] = await Promise.all([texts.load(file.text), texts.load(file.patch)]);
    if (!views.includes(view)) return;
    const rows = texts.rowsOf(text, patch);
    const isCrlf = rows.length > 1 && rows.every((row, at) => row.text.endsWith("\r") || at === rows.length - 1);
    for (const row of isCrlf ? rows : []) row.text = row.text.replace(/\r$/, "");
    const isShown = rows.map((_, at) => !(file.foldsContext && patch) && at < MOST_ROWS);
    let changes = 0;
    rows.forEach((row, at) => {
      const matters = row.now && (row.now === line || findings.has(row.now));
      if (matters || (row.sign !== " " && changes++ < MOST_ROWS))
        isShown.fill(true, Math.max(0, at - CONTEXT), at + CONTEXT + 1);
    });
    const remark = file.missing ?? (rows.length ? isCrlf && "Lines end in CR LF." : "This file is empty.");
    const parts = [...(findings.get(0) ?? []), ...(remark ? [make("p", "remark", remark)] : [])];
    for (let [start, end] = [0, 1]; start < rows.length; start = end++) {
      while (end < rows.length && isShown[end] === isShown[start]) end++;
      const run = rows.slice(start, end);
      parts.push(...(isShown[start] ? blocksOf(view, run) : [folded(view, run)]));
    }
    for (const block of all(body, ".block")) unfilled.delete(block);
    body.replaceChildren(...parts);
    view.isDrawn = true;
  };

  /** @type {(view: FileView, isOpen: boolean) => Promise<void>} */
  const setOpen = async (view, isOpen) => {
    view.body.hidden = !isOpen;
    view.toggle.ariaExpanded = String(isOpen);
    if (isOpen && !view.isDrawn) await draw(view, 0);
  };

  /** @type {(file: FileInfo) => boolean} */
  const needsReading = (file) => !(file.status === "unchanged" && file.foldsContext);

  /**
   * Shows which files are read, here and in the bar.
   * @type {() => void}
   */
  const showProgress = () => {
    for (const { file, read, link } of views) {
      read.checked = saved.isRead(file);
      link.classList.toggle("read", read.checked);
    }
    const wanted = views.filter(({ file }) => needsReading(file));
    byId("read-count").textContent =
      `${wanted.filter(({ read }) => read.checked).length} of ${counted(wanted.length, "file")} read`;
  };

  /**
   * The findings of the skill, as notes to put under their lines.
   * @type {(article: HTMLElement) => Map<string, FileView["findings"]>}
   */
  const notesOf = (article) => {
    /** @type {Map<string, FileView["findings"]>} */
    const byFile = new Map();
    for (const finding of all(article, ".finding")) {
      const heading = finding.firstElementChild ?? finding;
      for (const { dataset } of all(finding, "[data-file]")) {
        const [file, line] = [dataset.file ?? "", Number(dataset.line ?? 0)];
        const note = make("p", `note ${finding.dataset.tone}`, ...heading.cloneNode(true).childNodes);
        if (dataset.detail) note.append(" ", make("code", "", dataset.detail));
        const byLine = byFile.get(file) ?? new Map();
        byFile.set(file, byLine.set(line, [...(byLine.get(line) ?? []), note]));
      }
    }
    return byFile;
  };

  /** @type {(file: FileInfo, findings: FileView["findings"]) => FileView} */
  const viewOf = (file, findings) => {
    const toggle = make("button", "toggle", make("code", "", file.path));
    const read = Object.assign(make("input", ""), { type: "checkbox", ariaLabel: `Read: ${file.path}` });
    const status = () => (file.status ? [make("span", `chip ${file.status}`, file.status)] : []);
    const facts = make("small", "", [file.size, ...file.notes].join(" · "));
    const body = make("div", "lines");
    const section = make(
      "section",
      "file",
      make("header", "", toggle, ...status(), facts, make("label", "", read, "Read")),
      body,
    );
    section.tabIndex = -1;
    section.ariaLabel = file.path;
    const notes = [...findings.values()].flat();
    const tone = ["high", "medium"].find((level) => notes.some((note) => note.classList.contains(level)));
    const link = linkTo({ unit: unit?.key ?? "", file: file.path }, make("span", "", file.path), ...status());
    if (tone) link.append(make("span", `chip ${tone}`, tone));
    const view = { file, section, body, toggle, read, link, findings, isDrawn: false };
    toggle.addEventListener("click", () => setOpen(view, Boolean(body.hidden)).then(fillBlocks));
    read.addEventListener("change", async () => {
      saved.setRead(file, read.checked);
      showProgress();
      await setOpen(view, !read.checked);
      section.scrollIntoView({ block: "nearest" });
      fillBlocks();
    });
    return view;
  };

  /**
   * Shows the files of `next`, with `words` marked.
   * @type {(next: Unit | undefined, words: string) => Promise<void>}
   */
  const show = async (next, words) => {
    if (next === unit && words === phrase) return;
    [unit, phrase] = [next, words];
    unfilled.clear();
    const notes = next ? notesOf(next.article) : new Map();
    views = (next?.files() ?? []).map((file) => viewOf(file, notes.get(file.path) ?? new Map()));
    byId("file-links").replaceChildren(...views.map(({ link }) => link));
    byId("files").replaceChildren(...views.map(({ section }) => section));
    showProgress();
    let room = MOST_OPEN_BYTES;
    const opened = views.map((view) => {
      const { file } = view;
      const isWanted =
        needsReading(file) && !view.read.checked && file.status !== "removed" && !/\.svg$/i.test(file.path);
      if (isWanted && file.text) room -= file.bytes;
      return setOpen(view, isWanted && (room >= 0 || !file.text));
    });
    await Promise.all(opened);
  };

  /**
   * Marks a file as the one that keys act on.
   * @type {(path: string) => FileView | undefined}
   */
  const select = (path) => {
    for (const { file, section, link } of views) {
      section.classList.toggle("current", file.path === path);
      link.ariaCurrent = file.path === path ? "true" : null;
    }
    return views.find(({ file }) => file.path === path);
  };

  /**
   * Scrolls to a file, or to a line of it.
   * @type {(path: string, line: number, where: ScrollLogicalPosition) => Promise<HTMLElement | undefined>}
   */
  const scrollTo = async (path, line, where) => {
    const view = views.find(({ file }) => file.path === path);
    if (!view) return;
    const findRow = () => {
      const block = all(view.body, ".block").find(({ dataset }) => Number(dataset.last) >= line);
      if (block) unfilled.get(block)?.();
      return block && all(block, `[data-line="${line}"]`)[0];
    };
    await setOpen(view, true);
    if (line && !findRow()) await draw(view, line);
    const row = line ? findRow() : undefined;
    // Long lines wrap, so the rows around the place have their true height only once they are filled.
    for (let pass = 0; pass < 2; pass++) {
      (row ?? view.section).scrollIntoView({ block: row ? where : "start" });
      fillBlocks();
    }
    view.section.focus({ preventScroll: true });
    return row;
  };

  /**
   * The files that are in sight, and the first line that is.
   * @type {() => {files: string[], line: number}}
   */
  const inSight = () => {
    const top = Number.parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop);
    /** @type {(element: HTMLElement, below: number) => boolean} */
    const isSeen = (element, below) => {
      const box = element.getBoundingClientRect();
      return box.bottom > below && box.top < innerHeight;
    };
    const seen = views.filter(({ section }) => isSeen(section, top));
    const isInside = seen.length > 0 && seen[0].section.getBoundingClientRect().top < top;
    const block = isInside ? all(seen[0].body, ".block").find((own) => isSeen(own, top + 50)) : undefined;
    const row = block && all(block, "[data-line]").find((own) => isSeen(own, top + 50));
    return { files: seen.map(({ file }) => file.path), line: Number(row?.dataset.line ?? 0) };
  };

  /**
   * The high, medium and low findings, in the order of the page.
   * @type {() => {file: string, line: number}[]}
   */
  const findingPlaces = () =>
    views.flatMap(({ file, findings }) =>
      [...findings]
        .filter(([, notes]) => notes.some((note) => !note.classList.contains("info")))
        .map(([line]) => ({ file: file.path, line }))
        .sort((a, b) => a.line - b.line),
    );

  return { show, select, scrollTo, inSight, fillBlocks, findingPlaces, showProgress, needsReading, views: () => views };
})();
