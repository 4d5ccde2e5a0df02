#!/usr/bin/env node
// Runs the binary as if it had been started directly: same streams, same signals, same exit status.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { binaryPath } from "./binary.js";

/**
 * @param {unknown} error
 * @returns {never}
 */
function fail(error) {
  console.error(`error: ${error instanceof Error ? error.message : error}`);
  process.exit(1);
}

/** @param {string} binary */
function run(binary) {
  const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
  // Ctrl-C reaches the binary from the terminal. This process only has to outlive it.
  process.on("SIGINT", () => {});
  for (const signal of /** @type {const} */ (["SIGTERM", "SIGHUP"])) {
    process.on(signal, () => child.kill(signal));
  }
  child.on("error", fail);
  child.on("exit", (code, signal) => process.exit(signal ? 128 + constants.signals[signal] : code));
}

try {
  run(binaryPath());
} catch (error) {
  fail(error);
}
