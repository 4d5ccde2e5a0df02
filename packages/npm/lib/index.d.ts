/** Where a skill or a file comes from. Only `lock` is pinned. */
export type Source = "built-in" | "project" | "link" | "lock" | "external-pack" | "discovered";

/** A skill's description. Only if it is `pinned` has it a `digest` and a `commit`. */
export interface SkillInfo {
  id: string;
  name: string;
  description: string;
  version: string | null;
  pack: string;
  label: string;
  category: string;
  source: Source;
  pinned: boolean;
  /** Its directory in the pack. */
  path: string;
  digest: string | null;
  commit: string | null;
  /** Set if it is a whole plugin, and not a skill. */
  plugin?: true;
  /** The digest of the project's patch to it. */
  patch?: string;
}

export interface FileContent {
  /** The exact bytes of the file, or of the part that was asked for. */
  content: Uint8Array;
  /** The content as UTF-8, with U+FFFD for bytes that are not. It is decoded when you read it. */
  readonly text: string;
  /** The size of the whole file. The hashes are of the whole file too. */
  bytes: number;
  blake3: string;
  sha256: string;
}

/** A skill's SKILL.md. */
export interface Skill extends SkillInfo, FileContent {
  /** Append a relative path to this to get the locator of another of its files. */
  root: string;
}

/** A file of a skill, a pack or the project. */
export interface Resource extends FileContent {
  locator: string;
  path: string;
  pack: string | null;
  source: Source;
  pinned: boolean;
  commit: string | null;
  patch: string | null;
}

export interface PromptSkill extends SkillInfo {
  /** The command that prints all of it. */
  command: string;
}

/** Text for a prompt, and the skills in it. */
export interface PromptBlock {
  /** The text. It is empty if no skill was chosen. */
  context: string;
  skills: PromptSkill[];
  /** The ids of the skills that the budget had no room for. */
  omitted: string[];
}

export interface Options {
  /** Where to look for packs.toml, upwards. By default, the current directory. */
  project?: string | undefined;
  /** Use no unpinned pack, as with `--locked`. */
  locked?: boolean | undefined;
  /** Let `resource` read `project:PATH`. */
  allowProjectFiles?: boolean | undefined;
  /** Variables to add to the environment, such as `SKILLHOLD_STORE`. */
  env?: Record<string, string> | undefined;
  /** The binary to run instead of the one that was installed with this package. */
  binary?: string | undefined;
}

/** Narrows which skills may be returned. */
export interface Filter {
  packs?: readonly string[] | undefined;
  category?: string | undefined;
}

/** A part of a file. Give at most one. */
export interface Part {
  /** The section under this heading. */
  section?: string | undefined;
  /** The lines `A-B`. */
  lines?: string | undefined;
  /** Only the headings, with their lines. */
  outline?: boolean | undefined;
}

declare global {
  /** So that these declarations compile whatever `lib` a project has. */
  interface SymbolConstructor {
    readonly asyncDispose: unique symbol;
  }
}

/**
 * A project's skills, as its lock has them at each call.
 *
 * Keep one for as long as you like, and make calls concurrently. The first call starts the process, which keeps
 * Node alive only while a call waits.
 */
export class Skillhold {
  constructor(options?: Options);
  /** Describes the skills and plugins of these packs, or of all, in the order of their ids. */
  list(options?: Pick<Filter, "packs">): Promise<SkillInfo[]>;
  /** Describes the skills that best match `query`, which may be any text. */
  search(query: string, options?: Filter & { limit?: number | undefined }): Promise<SkillInfo[]>;
  /** The SKILL.md of `ID` or `ID@VERSION`. */
  show(id: string, options?: Part): Promise<Skill>;
  /** The file at `skill:ID/PATH`, `repo:PATH` or `project:PATH`. `pack` says whose `repo:` path is meant. */
  resource(locator: string, options?: Part & { pack?: string | undefined }): Promise<Resource>;
  /** Text for a prompt: the skills that suit `task`, or a catalog of all. `budget` is in characters. */
  context(task?: string, options?: Filter & { budget?: number | undefined }): Promise<PromptBlock>;
  /** A directory that holds the skill, so that its scripts can be run. A pinned skill was just verified. */
  path(id: string): Promise<string>;
  /** Ends the process, once the calls that are under way have finished. Later calls reject with `ProcessError`. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** The skillhold binary that was installed with this package. PATH is not searched. */
export function binaryPath(): string;

/** Any failure. */
export class SkillholdError extends Error {
  constructor(message: string, hint?: string | null, options?: { cause?: unknown });
  readonly kind: "io" | "input" | "mismatch" | "policy" | "process";
  /** The next step, if one is known. */
  readonly hint: string | null;
}

/** The disk or the network failed. */
export class IoError extends SkillholdError {
  readonly kind: "io";
}

/** A bad argument, or an unknown pack, skill, version or path. */
export class InputError extends SkillholdError {
  readonly kind: "input";
}

/** Something differs from the lock or is missing. */
export class MismatchError extends SkillholdError {
  readonly kind: "mismatch";
}

/** A policy refuses the read. */
export class PolicyError extends SkillholdError {
  readonly kind: "policy";
}

/** The binary is missing, its process ended, or the client is closed. */
export class ProcessError extends SkillholdError {
  readonly kind: "process";
}
