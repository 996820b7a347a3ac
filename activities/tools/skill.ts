import { realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { z } from 'zod';
import { messageOf } from '../../protocol/user-error.js';
import { type Skill, readSkill } from '../project/skills.js';
import { type Tool, type ToolContext, failure } from './tool.js';

/** Room for the largest skill file and its arguments: instructions cut to a preview would mislead. */
const MAX_RESULT_CHARS = 300_000;

const Input = z.object({
  skill: z.string().min(1).describe('The name of a listed skill.'),
  args: z.string().optional().describe('Arguments for the skill, as on a command line.'),
});
type Input = z.infer<typeof Input>;

const nameOf = (input: Input) => input.skill.replace(/^\//, '');

export function skillTool(skills: readonly Skill[]): Tool<Input> {
  return {
    name: 'Skill',
    description:
      'Loads a skill: instructions that the user or the project wrote for one kind of task. The skills on offer are listed in the conversation. Load one before doing work that it covers, then follow it.',
    schema: Input,
    pace: 'quick',
    afterCrash: 'rerun',
    maxResultChars: MAX_RESULT_CHARS,
    isConcurrencySafe: () => true,
    access: (input) => ({ type: 'named', name: nameOf(input) }),
    label: nameOf,
    async run(input, context) {
      const skill = skills.find(({ name }) => name === nameOf(input));
      if (!skill) {
        const names = skills.map(({ name }) => name).join(', ') || 'none';
        return failure(`There is no skill named ${nameOf(input)}. Skills on offer: ${names}.`);
      }
      try {
        return { content: await instructionsOf(skill, input.args ?? '', context) };
      } catch (error) {
        return failure(`Cannot load ${skill.path}: ${messageOf(error)}.`);
      }
    },
  };
}

async function instructionsOf({ name, path }: Skill, args: string, context: ToolContext): Promise<string> {
  if ((await realpath(path)) !== path) throw new Error('it has become a link since it was listed');
  const { fields, body } = await readSkill(path);
  const words = (args.match(/"[^"]*"|'[^']*'|\S+/g) ?? []).map((word) =>
    word.replace(/^(["'])(.*)\1$/s, '$2'),
  );
  const values = new Map([
    ['$ARGUMENTS', args],
    ...words.flatMap((word, at) => [[`$${at}`, word] as const, [`$ARGUMENTS[${at}]`, word] as const]),
    ...fields.arguments.map((argument, at) => [`$${argument}`, words[at] ?? ''] as const),
  ]);
  const facts = new Map([
    ['${CLAUDE_SKILL_DIR}', dirname(path)],
    ['${CLAUDE_SESSION_ID}', context.sessionId],
  ]);
  let tookArguments = false;
  // One pass, so that nothing inside an argument is expanded in its turn.
  const text = body.replace(/\$(?:ARGUMENTS\[\d+\]|\{\w+\}|\w+)/g, (token) => {
    tookArguments ||= values.has(token);
    return values.get(token) ?? facts.get(token) ?? (token.startsWith('$ARGUMENTS[') ? '' : token);
  });
  return [
    `Skill ${name}. Its relative paths start from ${dirname(path)}.`,
    /(^|\s)!`|^```!/m.test(body) &&
      'The commands marked with ! below have not been run. Run them with Bash where you need their output.',
    text,
    args !== '' && !tookArguments && `Arguments: ${args}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
