// @ts-check
// The text of the pack's files, which the page holds compressed, and the rows that show it.

/**
 * @typedef {[chunk: number, start: number, end: number]} TextRef
 *
 * @typedef {object} FileInfo
 * @property {string} path
 * @property {string} size
 * @property {number} bytes
 * @property {string} key What marking it as read stands for: its content, or this change to it.
 * @property {string} wholeKey The same for its whole content.
 * @property {TextRef | null} text
 * @property {TextRef | null} patch
 * @property {string | null} missing Why its text is not here.
 * @property {"added" | "removed" | "changed" | "unchanged" | null} status
 * @property {boolean} foldsContext Whether only its changes need reading.
 * @property {string[]} notes
 *
 * @typedef {object} Row
 * @property {string} sign `+`, `-` or a blank.
 * @property {number} old Its number in the old text, or 0.
 * @property {number} now Its number in the new text, or 0.
 * @property {string} text
 * @property {Row} [pair] The row that it replaces, or that replaces it.
 * @property {boolean} [lacksNewline]
 *
 * @typedef {[start: number, end: number]} Span
 */

// biome-ignore lint/correctness/noUnusedVariables: the other scripts use it
const texts = (() => {
  const chunks = document.querySelectorAll("script.chunk");
  /** @type {Map<number, Promise<ArrayBuffer>>} */
  const inflated = new Map();
  // A byte order mark is kept, so that it can be shown.
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  /** Past this many pairs of words, all between the common start and end counts as changed. */
  const MOST_COMPARISONS = 250_000;

  /** @type {(index: number) => Promise<ArrayBuffer>} */
  const inflate = (index) => {
    const packed = atob(chunks[index].textContent ?? "");
    const bytes = new Uint8Array(packed.length);
    for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
    const stream = new ReadableStream({
      start(controller) {
        controller.enqueue(bytes);
        controller.close();
      },
    });
    return new Response(stream.pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  };

  /** @type {(ref: TextRef | null) => Promise<string>} */
  const load = async (ref) => {
    if (!ref) return "";
    const [chunk, start, end] = ref;
    const buffer = inflated.get(chunk) ?? inflate(chunk);
    inflated.set(chunk, buffer);
    return decoder.decode(new Uint8Array(await buffer, start, end - start));
  };

  /** @type {(text: string) => string[]} */
  const linesOf = (text) => (text === "" ? [] : text.replace(/\n$/, "").split("\n"));

  /**
   * Every line of `text`, with the lines that `patch` removed among them.
   * @type {(text: string, patch: string) => Row[]}
   */
  const rowsOf = (text, patch) => {
    const lines = linesOf(text);
    /** @type {Row[]} */
    const rows = [];
    let [old, now] = [0, 0];
    /** @type {(sign: string) => void} */
    const take = (sign) => {
      rows.push({ sign, old: sign === "+" ? 0 : ++old, now: now + 1, text: lines[now++] ?? "" });
    };
    for (const line of linesOf(patch)) {
      const hunk = /^@@ -\S+ \+(\d+)(,0)?/.exec(line);
      if (hunk) while (now < Number(hunk[1]) - (hunk[2] ? 0 : 1)) take(" ");
      else if (line[0] === "-") rows.push({ sign: "-", old: ++old, now: 0, text: line.slice(1) });
      else if (line[0] === "\\") rows[rows.length - 1].lacksNewline = true;
      else take(line[0]);
    }
    while (now < lines.length) take(" ");

    /** @type {Row[]} */
    let removed = [];
    let next = 0;
    for (const row of rows) {
      if (row.sign === "-") removed.push(row);
      else if (row.sign === " ") [removed, next] = [[], 0];
      else if (next < removed.length) {
        row.pair = removed[next++];
        row.pair.pair = row;
      }
    }
    return rows;
  };

  /**
   * The words of `text` that `other` lacks. Two lines with little in common give none.
   * @type {(text: string, other: string) => Span[]}
   */
  const changedWords = (text, other) => {
    const [a, b] = [text, other].map((line) => line.match(/[\p{L}\p{N}_]+|\s+|[^\s]/gu) ?? []);
    const kept = a.map(() => false);
    let [start, endA, endB] = [0, a.length, b.length];
    while (start < endA && start < endB && a[start] === b[start]) kept[start++] = true;
    for (; endA > start && endB > start && a[endA - 1] === b[endB - 1]; endB--) kept[--endA] = true;
    const [height, width] = [endA - start + 1, endB - start + 1];
    if (height * width <= MOST_COMPARISONS) {
      // The longest common subsequence of the words in between.
      const longest = new Uint16Array(height * width);
      for (let i = height - 2; i >= 0; i--) {
        for (let j = width - 2; j >= 0; j--) {
          const at = i * width + j;
          const same = a[start + i] === b[start + j];
          longest[at] = same ? longest[at + width + 1] + 1 : Math.max(longest[at + width], longest[at + 1]);
        }
      }
      for (let [i, j] = [0, 0]; i < height - 1 && j < width - 1; ) {
        if (a[start + i] === b[start + j]) [kept[start + i], i, j] = [true, i + 1, j + 1];
        else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
        else j++;
      }
    }
    /** @type {Span[]} */
    const spans = [];
    let [at, common] = [0, 0];
    a.forEach((word, index) => {
      const last = spans.at(-1);
      if (kept[index]) common += word.trim().length;
      else if (last && text.slice(last[1], at).trim() === "") last[1] = at + word.length;
      else spans.push([at, at + word.length]);
      at += word.length;
    });
    return common * 4 < Math.min(text.trim().length, other.trim().length) ? [] : spans;
  };

  /** @type {(text: string) => string} */
  const fold = (text) => text.normalize("NFC").toLowerCase();
  /** @type {Map<string, Promise<string>>} */
  const folded = new Map();

  /**
   * The first line of a file that holds `phrase`, which is folded.
   * @type {(ref: TextRef, phrase: string) => Promise<number>} Its number, or 0.
   */
  const findLine = async (ref, phrase) => {
    const loading = folded.get(String(ref)) ?? load(ref).then(fold);
    folded.set(String(ref), loading);
    const text = await loading;
    const found = text.indexOf(phrase);
    let line = 0;
    for (let at = 0; at <= found; at = text.indexOf("\n", at) + 1 || Infinity) line++;
    return line;
  };

  return { load, linesOf, rowsOf, changedWords, fold, findLine };
})();
