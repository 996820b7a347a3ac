import { join } from 'node:path';
import { z } from 'zod';
import { Effort, PermissionMode } from '../../protocol/options.js';
import { clip } from '../../protocol/text.js';
import { Finder, readText } from './files.js';
import { listOf, parseDocument, refuseGuards } from './front-matter.js';
import { type Where, configFolders } from './where.js';

const MAX_DESCRIPTION_CHARS = 4_000;
const IGNORED_FIELDS = ['mcpServers', 'skills', 'memory', 'background', 'initialPrompt', 'allowed-tools'];

export interface AgentDefinition {
  name: string;
  description: string;
  prompt: string;
  /** As written, so an item may be a rule such as `Bash(git *)`. Absent means the parent's. */
  tools?: string[];
  disallowedTools?: string[];
  /** An alias or an id. Absent means the parent's. */
  model?: string;
  effort?: z.infer<typeof Effort>;
  /** What the file asks for. It is no grant: a repository's file can ask for anything. */
  permissionMode?: PermissionMode;
  maxTurns?: number;
  isolation?: 'worktree';
  readOnly?: boolean;
}

const BUILT_IN: AgentDefinition[] = [
  {
    name: 'general-purpose',
    description: 'Carries out a self-contained task of many steps: research, edits and commands.',
    prompt:
      'Another agent has handed you one task. Do all of it and nothing beyond it, and check your work. That agent sees only your last message, so make it a complete, brief report: what you found or changed, with file paths, and what is left undone.',
  },
  {
    name: 'Explore',
    description: 'Searches and reads the code to answer a question about it. It changes nothing.',
    prompt:
      'Another agent has asked you a question about this code. You can search and read, but not change anything. Search widely, with several calls at once, then read what matters. That agent sees only your last message: give the answer first, then the file paths and lines that support it, and say what you could not find.',
    readOnly: true,
  },
];

const ToolList = listOf(/(?:\([^()]*\)|[^\s,])+/g);
const Fields = z.looseObject({
  name: z.string().trim().min(1).max(128),
  description: z.string().trim().min(1),
  tools: ToolList.optional(),
  disallowedTools: ToolList.optional(),
  model: z.string().trim().min(1).optional(),
  effort: Effort.optional(),
  permissionMode: PermissionMode.optional(),
  maxTurns: z.coerce.number().int().positive().optional(),
  isolation: z.literal('worktree').optional(),
});

/** The agents on offer. Of two with one name, the project's beats the user's, which beats a built-in one. */
export async function discoverAgents(
  where: Where,
): Promise<{ agents: AgentDefinition[]; notices: string[] }> {
  const finder = new Finder(where);
  const agents = new Map(BUILT_IN.map((agent) => [agent.name, agent]));
  for (const { path: config, boundary } of configFolders(where)) {
    for (const path of finder.markdown(join(config, 'agents'), boundary)) {
      await finder.open(path, boundary, async (real) => {
        const { fields, body } = await parseDocument(readText(real), Fields);
        // A namesake without the guard must not stand in for an agent that is refused.
        agents.delete(fields.name);
        refuseGuards({ hooks: fields.hooks, 'disallowed-tools': fields['disallowed-tools'] });
        agents.set(fields.name, definitionOf(fields, body));
        const ignored = IGNORED_FIELDS.filter((field) => field in fields);
        const patterns = fields.tools?.filter((entry) => entry.includes('(')) ?? [];
        if (patterns.length > 0)
          finder.note(
            `In ${path}, \`tools\` offers whole tools, so ${patterns.join(', ')} narrows nothing. The session's permission rules apply, and so does \`disallowedTools\`.`,
          );
        if (ignored.length > 0) finder.note(`Ignored in ${path}, as not supported: ${ignored.join(', ')}.`);
      });
    }
  }
  return { agents: [...agents.values()], notices: finder.notices };
}

function definitionOf(fields: z.infer<typeof Fields>, body: string): AgentDefinition {
  const { name, description, tools, disallowedTools, model, effort, permissionMode, maxTurns, isolation } =
    fields;
  return {
    name,
    description: clip(description, MAX_DESCRIPTION_CHARS),
    prompt: body || description,
    ...(tools && !tools.includes('*') && { tools }),
    ...(disallowedTools && { disallowedTools }),
    ...(model && model !== 'inherit' && { model }),
    ...(effort && { effort }),
    ...(permissionMode && { permissionMode }),
    ...(maxTurns && { maxTurns }),
    ...(isolation && { isolation }),
  };
}
