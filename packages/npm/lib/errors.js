// One class for each kind of error that the binary reports, and one for the binary's own failure.

export class SkillholdError extends Error {
  /** @type {import("./index.js").SkillholdError["kind"]} */
  kind = "io";

  /**
   * @param {string} message
   * @param {string | null} [hint]
   * @param {{ cause?: unknown }} [options]
   */
  constructor(message, hint = null, options = {}) {
    super(message, options);
    this.name = new.target.name;
    this.hint = hint;
  }
}

export class IoError extends SkillholdError {
  kind = /** @type {const} */ ("io");
}

export class InputError extends SkillholdError {
  kind = /** @type {const} */ ("input");
}

export class MismatchError extends SkillholdError {
  kind = /** @type {const} */ ("mismatch");
}

export class PolicyError extends SkillholdError {
  kind = /** @type {const} */ ("policy");
}

export class ProcessError extends SkillholdError {
  kind = /** @type {const} */ ("process");
}

/** @type {Partial<Record<string, typeof SkillholdError>>} */
export const byKind = { io: IoError, input: InputError, mismatch: MismatchError, policy: PolicyError };
