// Finds the skill that best suits a task, and prints it.
// In a project that has pinned a pack, with Node 22.18 or later: node read.mts "write a commit message"
import { Skillhold, SkillholdError } from "skillhold";

try {
  const skills = new Skillhold();
  const [best] = await skills.search(process.argv.slice(2).join(" "), { limit: 1 });
  if (best) {
    // These bytes were hashed against packs.lock a moment ago. Had they differed, this would throw MismatchError.
    const skill = await skills.show(best.id);
    console.log(`${skill.id} from ${skill.pack}\n\n${skill.text}`);
  } else {
    console.error("No skill matches.");
    process.exitCode = 1;
  }
} catch (error) {
  if (!(error instanceof SkillholdError)) throw error;
  console.error(`${error.kind} error: ${error.message}`);
  process.exitCode = 1;
}
