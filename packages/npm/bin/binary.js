import { createRequire } from "node:module";

/**
 * The path of the skillhold binary, in the package that npm installed for this platform.
 * @returns {string}
 */
export function binaryPath() {
  const name = `@skillhold/${process.platform}-${process.arch}`;
  const file = process.platform === "win32" ? "skillhold.exe" : "skillhold";
  try {
    return createRequire(import.meta.url).resolve(`${name}/bin/${file}`);
  } catch (cause) {
    throw new Error(
      `the package ${name}, which has the skillhold binary, is missing. Install skillhold again without ` +
        "--omit=optional. If there is no such package for this platform, build skillhold with cargo.",
      { cause },
    );
  }
}
