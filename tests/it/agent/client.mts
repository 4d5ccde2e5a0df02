// Drives the official MCP client. Usage: client.mts legacy|modern PROGRAM ARG...
// Each line of input is [method, params]; each line of output is the result, or {error: {code, message}}.
import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/client";
import { SkillsClient } from "@modelcontextprotocol/client/ext/skills";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

interface Params {
  uri: string;
  name: string;
  path?: string;
  arguments?: Record<string, unknown>;
}

const [era, command, ...args] = process.argv.slice(2);
const mode = era === "modern" ? { pin: "2026-07-28" } : "legacy";
const client = new Client({ name: "tests", version: "1" }, { versionNegotiation: { mode } });
await client.connect(new StdioClientTransport({ command, args, env: process.env as Record<string, string> }));
const skills = new SkillsClient(client);

const methods: Record<string, (params: Params) => Promise<unknown>> = {
  version: async () => client.getNegotiatedProtocolVersion(),
  "tools/list": () => client.listTools(),
  "tools/call": (params) => client.callTool(params),
  "resources/list": () => client.listResources(),
  "resources/read": (params) => client.readResource(params),
  "resources/directory/read": ({ uri }) => skills.readDirectory(uri),
  "skills/list": () => skills.list(),
  "skills/get": ({ uri }) => skills.get(uri),
  // As a host loads a file: checked against the entry's digests and frontmatter.
  load: async ({ uri, path }) => skills.read((await skills.get(uri)).skill, path),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [method, params] = JSON.parse(line) as [string, Params];
  const failure = ({ code, message }: Error & { code?: number }): unknown => ({ error: { code, message } });
  console.log(JSON.stringify(await methods[method](params).catch(failure)));
}
await client.close();
