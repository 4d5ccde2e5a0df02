// index.d.ts documents all of these.
export { binaryPath, Skillhold } from "./client.js";
export { InputError, IoError, MismatchError, PolicyError, ProcessError, SkillholdError } from "./errors.js";
