// The installed TypeScript client against the real binary. mod.rs runs this in a sealed home.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { binaryPath, InputError, MismatchError, PolicyError, ProcessError, Skillhold } from "skillhold";

const files = {
  "notes.md": Buffer.from("one\n"),
  empty: Buffer.alloc(0),
  "saved.txt": Buffer.from("\ufeffé\r\n\u202e\u2028😀\0\n"),
  "noise.bin": createHash("shake128", { outputLength: 700_000 }).update("seed").digest(),
};
const skillText = (name: string) =>
  `---\nname: ${name}\ndescription: The ${name} skill.\n---\n# ${name}\n\n## Steps\n\nHow to ${name}.\n`;

let project: string;
let env: Record<string, string>;
let binary: string;
let skills: Skillhold;

function write(path: string, content: string | Buffer, mode = 0o644): string {
  fs.mkdirSync(join(project, path, ".."), { recursive: true });
  fs.writeFileSync(join(project, path), content, { mode });
  return join(project, path);
}

const script = (name: string, body: string) => write(name, `#!/bin/sh\n${body}\n`, 0o755);
const pids = () => fs.readFileSync(join(project, "pids"), "utf8").trim().split("\n").map(Number);

/** What the command prints as JSON: its result, or its error. */
function command(...args: string[]) {
  const options = { cwd: project, env: { ...process.env, ...env }, encoding: "utf8" } as const;
  const { stdout, stderr } = spawnSync(binaryPath(), ["-q", "-C", project, "--format", "json", ...args], options);
  return JSON.parse(stdout || stderr);
}

function isRunning(pid: number): boolean {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

async function assertLastProcessEnds() {
  const pid = Number(pids().at(-1));
  for (let tries = 0; isRunning(pid); tries++) {
    assert.ok(tries < 1200, `process ${pid} still runs`);
    globalThis.gc?.();
    await sleep(50);
  }
}

beforeEach(() => {
  project = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "skillhold-")));
  env = { SKILLHOLD_STORE: join(project, "store") };
  for (const name of ["alpha", "beta"]) write(`tools/${name}/SKILL.md`, skillText(name));
  for (const [name, content] of Object.entries(files)) write(`tools/alpha/${name}`, content);
  command("add", "./tools", "--agent", "none");
  // This starts the real binary, and tells the test its process id.
  binary = script("binary", `echo $$ >>"${project}/pids"; exec "${binaryPath()}" "$@"`);
  skills = new Skillhold({ project, env, binary });
});

afterEach(async () => {
  await skills.close();
  fs.rmSync(project, { recursive: true });
});

test("results are what the command prints", async () => {
  const delivered = ({ encoding, content, ...facts }: { encoding: BufferEncoding; content: string }) => ({
    ...facts,
    content: Buffer.from(content, encoding),
    text: content,
  });
  assert.equal((await skills.list()).length, 2);
  assert.deepEqual(await skills.list({ packs: ["tools"] }), command("list").skills);
  assert.deepEqual(await skills.search("beta"), command("search", "beta").skills);
  assert.equal((await skills.search("alpha beta", { limit: 1, category: "external" })).length, 1);
  for (const [part, flags] of [
    [{}, []],
    [{ section: "Steps" }, ["--section", "Steps"]],
    [{ lines: "2-3" }, ["--lines", "2-3"]],
    [{ outline: true }, ["--outline"]],
  ] as const) {
    assert.deepEqual(await skills.show("alpha", part), delivered(command("show", "alpha", ...flags).skills[0]));
  }
  const file = command("resource", "repo:alpha/notes.md").resources[0];
  assert.deepEqual(await skills.resource("repo:alpha/notes.md", { pack: "tools" }), delivered(file));
  assert.deepEqual(await skills.context(), command("context"));
  assert.deepEqual(await skills.context("beta", { budget: 900 }), command("context", "beta", "--budget", "900"));
  assert.equal(await skills.path("alpha"), command("path", "alpha").path);
  assert.equal(pids().length, 1);
});

test("concurrent calls get their own answers, intact", async () => {
  const { root } = await skills.show("alpha");
  const calls = Array.from({ length: 10 }).flatMap(() => [
    assert.rejects(skills.show("gamma"), InputError),
    ...Object.entries(files).map(async ([name, content]) => {
      assert.ok(content.equals((await skills.resource(root + name)).content), name);
    }),
  ]);
  await Promise.all(calls);
  assert.equal((await skills.resource(`${root}saved.txt`)).text, files["saved.txt"].toString());
  assert.equal(pids().length, 1);
});

test("a reply may arrive in pieces", async () => {
  const bytewise = script("bytewise", `"${binaryPath()}" "$@" | dd bs=1 2>/dev/null`);
  const slow = new Skillhold({ project, env, binary: bytewise });
  const read = (client: Skillhold) => Promise.all([client.resource("skill:alpha/saved.txt"), client.list()]);
  assert.deepEqual(await read(slow), await read(skills));
  await slow[Symbol.asyncDispose]();
});

test("any text is a query", async () => {
  assert.equal((await skills.search('-"beta"\n\0 é \ud83d'))[0]?.id, "beta");
});

test("a changed lock is noticed", async () => {
  assert.equal((await skills.resource("skill:alpha/notes.md")).text, "one\n");
  write("tools/alpha/notes.md", "two\n");
  command("update");
  assert.equal((await skills.resource("skill:alpha/notes.md")).text, "two\n");
  assert.equal(pids().length, 1);
});

test("a tampered file is refused", async () => {
  const { blake3 } = await skills.resource("skill:alpha/notes.md");
  fs.rmSync(join(project, "store/objects", blake3.charAt(0), blake3));
  write(`store/objects/${blake3.charAt(0)}/${blake3}`, "bad\n");
  await assert.rejects(skills.resource("skill:alpha/notes.md"), MismatchError);
  await assert.rejects(skills.resource("skill:alpha/notes.md"), command("resource", "skill:alpha/notes.md").error);
  assert.equal((await skills.show("beta")).text, skillText("beta"));
});

test("errors have their kind", async () => {
  await assert.rejects(skills.search("alpha", { limit: -1 }), InputError);
  await assert.rejects(skills.search("x".repeat(3_000_000)), { name: "InputError", kind: "input" });
  fs.appendFileSync(join(project, "packs.toml"), '\n[policy]\nban = ["alpha"]\n');
  await assert.rejects(skills.show("alpha"), PolicyError);
});

test("project files are read only if allowed", async () => {
  write("secret.txt", "mine");
  await assert.rejects(skills.resource("project:secret.txt"), PolicyError);
  const allowed = new Skillhold({ project, env, allowProjectFiles: true });
  assert.equal((await allowed.resource("project:secret.txt")).text, "mine");
  await allowed.close();
});

test("locked leaves out unpinned packs", async () => {
  write("loose/skills/gamma/SKILL.md", skillText("gamma"));
  for (const locked of [false, true]) {
    const client = new Skillhold({ project, locked, env: { ...env, SKILLHOLD_PACKS: join(project, "loose") } });
    assert.equal((await client.list()).length, locked ? 2 : 3);
    await client.close();
  }
});

test("a dead process fails every waiting call, and is then replaced", async () => {
  await skills.list();
  process.kill(Number(pids()[0]), "SIGKILL");
  const expected = { kind: "process", message: "the skillhold process ended with signal SIGKILL" };
  await Promise.all([assert.rejects(skills.list(), expected), assert.rejects(skills.show("alpha"), expected)]);
  assert.equal((await skills.list()).length, 2);
});

test("a missing or wrong binary is an error", async () => {
  for (const [binary, message] of [
    [join(project, "missing"), /cannot start/],
    [join(project, "packs.toml/skillhold"), /cannot start/],
    [script("fails", "exit 7"), /ended with exit code 7/],
    [script("chats", "read -r _; echo hello"), /not skillhold's/],
    [script("cuts", `read -r _; echo '{"result":{},"length":99}'; echo cut`), /ended with/],
  ] as const) {
    const client = new Skillhold({ binary });
    await assert.rejects(client.show("alpha"), { name: "ProcessError", message });
    await client.close();
  }
});

test("the process ends with its client", async () => {
  const waiting = skills.list();
  await skills.close();
  assert.equal((await waiting).length, 2);
  assert.deepEqual(pids().map(isRunning), [false]);
  await assert.rejects(skills.list(), ProcessError);
  await new Skillhold({ project, env, binary }).list();
  await assertLastProcessEnds();
});

test("the process neither keeps its parent alive nor outlives it", async () => {
  const options = JSON.stringify({ project, env, binary });
  const program = `globalThis.skills = new (require("skillhold").Skillhold)(${options}); skills.list().then(() => `;
  for (const [ending, expected] of [
    ["{ process.exitCode = 5 })", 5],
    ["process.kill(process.pid, 9))", "SIGKILL"],
  ] as const) {
    const { status, signal } = spawnSync(process.execPath, ["-e", program + ending], { timeout: 120_000 });
    assert.equal(status ?? signal, expected);
    await assertLastProcessEnds();
  }
});
