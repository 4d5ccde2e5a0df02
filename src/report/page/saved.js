// @ts-check
// What the reviewer has read and decided, which the browser keeps, and the commands that sign it.

/**
 * @typedef {{decision: "approve" | "reject" | "", note: string}} Mark
 *
 * @typedef {object} Unit
 * @property {string} key Its name in the address.
 * @property {string} target Its name for `skillhold review`, with the digest of its files.
 * @property {HTMLElement} row Its line in the list.
 * @property {HTMLElement} article Its facts and findings.
 * @property {DOMStringMap} facts
 * @property {() => FileInfo[]} files
 */

// biome-ignore lint/correctness/noUnusedVariables: the other scripts use it
const saved = (() => {
  const PREFIX = "skillhold:";
  /** @type {Map<string, string>} */
  const values = new Map();
  let isKept = true;

  /**
   * Reads the storage again. Another tab may have written to it.
   * @type {() => void}
   */
  const reload = () => {
    try {
      const entries = Object.entries(localStorage);
      values.clear();
      for (const [key, value] of entries) if (key.startsWith(PREFIX)) values.set(key.slice(PREFIX.length), value);
    } catch {
      isKept = false;
    }
  };

  /** @type {(key: string, value: string) => void} */
  const set = (key, value) => {
    values.set(key, value);
    try {
      if (value) localStorage.setItem(PREFIX + key, value);
      else localStorage.removeItem(PREFIX + key);
    } catch {
      isKept = false;
    }
  };

  /** @type {(unit: Unit, decision: string) => boolean} */
  const canMark = (unit, decision) =>
    decision === "approve"
      ? unit.facts.status !== "approved" && !("incomplete" in unit.facts)
      : decision === "reject" && unit.facts.status !== "rejected";

  /**
   * A mark is kept under the digest, so it never carries over to other bytes. Once signed, it is dropped.
   * @type {(unit: Unit) => Mark}
   */
  const mark = (unit) => {
    const [, decision = "", note = ""] = /^(\w*) (.*)$/s.exec(values.get(`mark:${unit.target}`) ?? "") ?? [];
    const isOpen = (decision === "approve" || decision === "reject") && canMark(unit, decision);
    return { decision: isOpen ? decision : "", note: isOpen || !decision ? note : "" };
  };

  /** @type {(unit: Unit, mark: Mark) => void} */
  const setMark = (unit, { decision, note }) =>
    set(`mark:${unit.target}`, decision || note ? `${decision} ${note}` : "");

  /** @type {(file: FileInfo) => boolean} */
  const isRead = (file) => Boolean(values.get(`read:${file.key}`) || values.get(`read:${file.wholeKey}`));

  /** @type {(file: FileInfo, isOn: boolean) => void} */
  const setRead = (file, isOn) => {
    for (const key of isOn ? [file.key] : [file.key, file.wholeKey]) set(`read:${key}`, isOn ? "yes" : "");
  };

  /**
   * A word that a POSIX shell takes as it is.
   * @type {(word: string) => string}
   */
  const quoted = (word) => (/^[\w@:.+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

  /**
   * One command for each decision and note.
   * @type {(units: Unit[]) => string}
   */
  const commands = (units) => {
    /** @type {Map<string, Set<string>>} */
    const byOptions = new Map();
    for (const unit of units) {
      const { decision, note } = mark(unit);
      if (!decision) continue;
      const options = (decision === "reject" ? " --reject" : "") + (note.trim() && ` --note=${quoted(note.trim())}`);
      byOptions.set(options, (byOptions.get(options) ?? new Set()).add(unit.target));
    }
    const lines = [...byOptions].map(([options, targets]) => {
      const end = [...targets].some((target) => target.startsWith("-")) ? " --" : "";
      return [`skillhold review${options}${end}`, ...[...targets].map(quoted)].join(" \\\n  ");
    });
    return lines.join("\n");
  };

  reload();
  return { reload, canMark, mark, setMark, isRead, setRead, commands, isKept: () => isKept };
})();
