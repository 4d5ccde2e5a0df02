// One `skillhold rpc` process. src/cli/read/rpc.rs describes what is sent.
import { spawn } from "node:child_process";
import { ProcessError } from "./errors.js";

/**
 * @import { Socket } from "node:net"
 * @typedef {{ result?: unknown, length?: number, error?: { kind: string, message: string, hint: string | null } }} Line
 * @typedef {{ line: Line, content: Uint8Array }} Reply
 * @typedef {{ resolve: (reply: Reply) => void, reject: (error: Error) => void, next?: Call }} Call
 */

/** Requests are sent at once, and their replies come in the same order. */
export class Connection {
  hasEnded = false;
  #child;
  #closed;
  #isStopping = false;
  /** @type {ProcessError | undefined} */
  #failure;
  /** @type {Call | undefined} The oldest call that waits. */
  #first;
  /** @type {Call | undefined} */
  #last;
  /** @type {Buffer[]} The start of a line. */
  #pieces = [];
  /** @type {Reply & { filled: number } | undefined} A reply whose content is still arriving. */
  #reply;

  /**
   * @param {string} binary
   * @param {string[]} args
   * @param {{ cwd: string, env: NodeJS.ProcessEnv }} options
   */
  constructor(binary, args, options) {
    // In a session of its own, so that Ctrl-C leaves it to a program that is shutting down in good order.
    const detached = process.platform !== "win32";
    this.#child = spawn(binary, args, { ...options, detached, windowsHide: true, stdio: ["pipe", "pipe", "inherit"] });
    this.#child.on("error", (cause) => {
      this.#failure ??= cannotStart(binary, cause);
    });
    this.#closed = new Promise((resolve) => {
      this.#child.on("close", (code, signal) =>
        resolve(this.#ended(signal ? `signal ${signal}` : `exit code ${code}`)),
      );
    });
    // The pipes are missing if no file could be opened. A broken one is reported when the process has closed.
    this.#child.stdin?.on("error", () => {});
    this.#child.stdout?.on("error", () => {}).on("data", (chunk) => this.#receive(chunk));
  }

  /**
   * @param {string} request
   * @returns {Promise<Reply>}
   */
  exchange(request) {
    return new Promise((resolve, reject) => {
      const call = { resolve, reject };
      if (this.#last) this.#last.next = call;
      this.#last = call;
      this.#first ??= call;
      this.#keepNodeAlive();
      this.#child.stdin?.write(request);
    });
  }

  /** The process answers what it was sent, and then ends. */
  async stop() {
    this.#isStopping = true;
    this.#keepNodeAlive();
    this.#child.stdin?.end();
    await this.#closed;
  }

  #keepNodeAlive() {
    const pipes = /** @type {(Socket | undefined)[]} */ ([this.#child.stdin, this.#child.stdout]);
    const method = this.#first || this.#isStopping ? "ref" : "unref";
    for (const handle of [this.#child, ...pipes.filter((pipe) => !pipe?.destroyed)]) handle?.[method]();
  }

  /** @param {Buffer} chunk */
  #receive(chunk) {
    try {
      for (let rest = chunk; rest.length > 0 && !this.#failure; ) rest = this.#take(rest);
    } catch (cause) {
      const message = "the process gave a reply that is not skillhold's";
      this.#failure = new ProcessError(message, "check the path given as `binary`", { cause });
      this.#child.stdout.destroy();
      this.#child.kill("SIGKILL");
    }
  }

  /**
   * Reads up to the end of one reply, and gives back the rest.
   * @param {Buffer} chunk
   */
  #take(chunk) {
    let used = 0;
    if (!this.#reply) {
      used = chunk.indexOf("\n") + 1 || chunk.length;
      this.#pieces.push(chunk.subarray(0, used));
      if (chunk[used - 1] !== 0x0a) return chunk.subarray(used);
      const line = JSON.parse(Buffer.concat(this.#pieces.splice(0)).toString());
      this.#reply = { line, content: Buffer.alloc(line.error ? 0 : line.length), filled: 0 };
    }
    const reply = this.#reply;
    const copied = chunk.copy(reply.content, reply.filled, used);
    reply.filled += copied;
    if (reply.filled === reply.content.length) {
      this.#reply = undefined;
      this.#shift()?.resolve(reply);
      this.#keepNodeAlive();
    }
    return chunk.subarray(used + copied);
  }

  #shift() {
    const call = this.#first;
    this.#first = call?.next;
    if (!this.#first) this.#last = undefined;
    return call;
  }

  /** @param {string} how */
  #ended(how) {
    this.hasEnded = true;
    this.#failure ??= new ProcessError(`the skillhold process ended with ${how}`, "the next call starts a new one");
    while (this.#first) this.#shift()?.reject(this.#failure);
  }
}

/**
 * @param {string} binary
 * @param {unknown} cause
 */
export function cannotStart(binary, cause) {
  const message = `cannot start ${binary}: ${cause instanceof Error ? cause.message : cause}`;
  return new ProcessError(message, "install skillhold again, or check the path given as `binary`", { cause });
}
