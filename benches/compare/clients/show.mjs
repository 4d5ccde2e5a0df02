// For each line of input, reads a skill, and prints the nanoseconds that took and the text as one line of JSON.
import { createInterface } from "node:readline";
import { Skillhold } from "../../../packages/npm/lib/index.js";

const [binary, skill = ""] = process.argv.slice(2);
const skills = new Skillhold({ binary });
for await (const _ of createInterface({ input: process.stdin })) {
  const started = process.hrtime.bigint();
  const { text } = await skills.show(skill);
  console.log(JSON.stringify([Number(process.hrtime.bigint() - started), text]));
}
