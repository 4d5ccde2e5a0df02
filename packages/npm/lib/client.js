// The client. It passes each call to the binary, and decides nothing itself.
import { binaryPath as findBinary } from "../bin/binary.js";
import { Connection, cannotStart } from "./connection.js";
import { byKind, IoError, ProcessError } from "./errors.js";

/** @import * as declared from "./index.js" */

/** @type {FinalizationRegistry<{ connection?: Connection }>} Ends the process of a client that nobody closed. */
const abandoned = new FinalizationRegistry((held) => held.connection?.stop());

/** @type {typeof declared.binaryPath} */
export function binaryPath() {
  try {
    return findBinary();
  } catch (cause) {
    const message = cause instanceof Error ? cause.message : String(cause);
    throw new ProcessError(message, "or pass the binary's path as `binary`", { cause });
  }
}

/** @implements {declared.Skillhold} */
export class Skillhold {
  #binary;
  #args = ["rpc", "--quiet"];
  #options;
  /** @type {{ connection?: Connection }} */
  #held = {};
  #isClosed = false;

  /** @param {declared.Options} [options] */
  constructor({ project, locked, allowProjectFiles, env, binary = binaryPath() } = {}) {
    this.#binary = binary;
    if (project !== undefined) this.#args.push(`--project=${project}`);
    if (locked) this.#args.push("--locked");
    if (allowProjectFiles) this.#args.push("--allow-project-files");
    this.#options = { cwd: process.cwd(), env: { ...process.env, ...env } };
    abandoned.register(this, this.#held);
  }

  /** @type {declared.Skillhold["list"]} */
  async list(options) {
    return /** @type {declared.SkillInfo[]} */ ((await this.#call("list", { ...options })).result);
  }

  /** @type {declared.Skillhold["search"]} */
  async search(query, options) {
    return /** @type {declared.SkillInfo[]} */ ((await this.#call("search", { ...options, query })).result);
  }

  /** @type {declared.Skillhold["show"]} */
  async show(id, part = {}) {
    return /** @type {declared.Skill} */ (withContent(await this.#call("show", { id, part })));
  }

  /** @type {declared.Skillhold["resource"]} */
  async resource(locator, { pack, ...part } = {}) {
    return /** @type {declared.Resource} */ (withContent(await this.#call("resource", { locator, pack, part })));
  }

  /** @type {declared.Skillhold["context"]} */
  async context(task, options) {
    return /** @type {declared.PromptBlock} */ ((await this.#call("context", { ...options, task })).result);
  }

  /** @type {declared.Skillhold["path"]} */
  async path(id) {
    return /** @type {{ path: string }} */ ((await this.#call("path", { id })).result).path;
  }

  async close() {
    this.#isClosed = true;
    await this.#held.connection?.stop();
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  /**
   * @param {string} method
   * @param {object} parameters
   */
  async #call(method, parameters) {
    const request = `${JSON.stringify({ [method]: parameters }, wellFormed)}\n`;
    const { line, content } = await this.#connect().exchange(request);
    if (line.error) throw new (byKind[line.error.kind] ?? IoError)(line.error.message, line.error.hint);
    return { result: line.result, content };
  }

  #connect() {
    if (this.#isClosed) throw new ProcessError("the client is closed", "create a new one");
    if (!this.#held.connection || this.#held.connection.hasEnded) {
      try {
        this.#held.connection = new Connection(this.#binary, this.#args, this.#options);
      } catch (cause) {
        throw cannotStart(this.#binary, cause);
      }
    }
    return this.#held.connection;
  }
}

/**
 * A text that was cut to length may end in half a character.
 * @param {string} _key
 * @param {unknown} value
 */
function wellFormed(_key, value) {
  return typeof value === "string" ? value.toWellFormed() : value;
}

const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });

/** @param {{ result: unknown, content: Uint8Array }} reply */
function withContent({ result, content }) {
  return {
    .../** @type {object} */ (result),
    content,
    get text() {
      return utf8.decode(content);
    },
  };
}
