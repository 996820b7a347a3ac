import { z } from 'zod';
import type { ToolSpec } from '../../protocol/content.js';
import type { TurnOptions } from '../../protocol/options.js';
import { UserError } from '../../protocol/user-error.js';
import type { Turn, TurnConfig } from '../turn/config.js';
import type { Dependencies, Services } from '../work.js';
import { AGENT, agentTool } from './agent.js';
import { askUserQuestion } from './ask-user-question.js';
import { bash } from './bash.js';
import { edit } from './edit.js';
import { glob } from './glob.js';
import { grep } from './grep.js';
import { read } from './read.js';
import { skillTool } from './skill.js';
import { STRUCTURED_OUTPUT, structuredOutputTool } from './structured-output.js';
import { taskStop } from './task-stop.js';
import { todoWrite } from './todo-write.js';
import type { Tool } from './tool.js';
import { webFetch } from './web-fetch.js';
import { write } from './write.js';

const FIXED: Tool[] = [read, write, edit, bash, glob, grep, todoWrite, webFetch, taskStop, askUserQuestion];
const BUILT_IN = [...FIXED.map((tool) => tool.name), AGENT, 'Skill'];

/** A second tool of a name would make the API refuse every request. */
export function checkCustomTools(tools: Tool[]): void {
  const names = [...BUILT_IN, STRUCTURED_OUTPUT, ...tools.map((tool) => tool.name)];
  const taken = names.find((name, index) => names.indexOf(name) !== index);
  if (taken !== undefined)
    throw new UserError(`There is a tool named ${taken} already. Give yours another name.`);
}

/** The tools that a main agent is offered, before deny rules hide any. `options.tools` restricts the built-in ones. */
export function toolNamesFor(
  { tools: custom }: Dependencies,
  options: TurnOptions,
  { skills, mcpTools }: Pick<TurnConfig, 'skills' | 'mcpTools'>,
): { names: string[]; notices: string[] } {
  const chosen = options.tools?.map((name) => (name === 'Task' ? AGENT : name)) ?? BUILT_IN;
  const others = [...custom, ...mcpTools].map((tool) => tool.name);
  const builtIn = BUILT_IN.filter((name) => chosen.includes(name) && (name !== 'Skill' || skills.length > 0));
  const unknown = chosen.filter((name) => !BUILT_IN.includes(name) && !others.includes(name));
  return {
    names: [...builtIn, ...others, ...(options.outputFormat ? [STRUCTURED_OUTPUT] : [])],
    notices: unknown.map(
      (name) =>
        `--tools names ${name}, which is no tool here. The built-in tools are ${BUILT_IN.join(', ')}.`,
    ),
  };
}

/** Every tool that the turn could offer, in a fixed order. */
export async function toolsFor(services: Services, turn: Omit<Turn, 'tools'>): Promise<Tool[]> {
  const { config, options, owner, env } = turn;
  // Subagents share the main agent's servers, but a server started in one folder does not serve a worktree.
  const scope = { sessionId: owner.rootId, cwd: config.policy.root, env };
  return [
    ...FIXED,
    agentTool(services.store, turn),
    skillTool(config.skills),
    ...services.tools,
    ...config.mcpTools.map((info) => services.mcp.toolOf(scope, config.mcpServers, info)),
    ...(options.outputFormat ? [await structuredOutputTool(options.outputFormat.schema)] : []),
  ];
}

const jsonSchemas = new WeakMap<z.ZodType, Record<string, unknown>>();

/** Bounds that only restate JavaScript's integers would cost tokens in every request. */
function jsonSchemaOf(schema: z.ZodType): Record<string, unknown> {
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });
  jsonSchemas.set(schema, converted);
  return converted;
}

export function specOf({ name, description, schema, jsonSchema }: Tool): ToolSpec {
  return { name, description, input_schema: jsonSchema ?? jsonSchemas.get(schema) ?? jsonSchemaOf(schema) };
}
