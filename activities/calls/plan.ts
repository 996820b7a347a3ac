import type { ToolUseBlock } from '../../protocol/content.js';
import { TOOL_EVENTS } from '../../protocol/settings.js';
import type { Call } from '../../protocol/steps.js';
import { oneLine, redact } from '../../protocol/text.js';
import { hasHooks } from '../hooks/fire.js';
import { isReadOnlyCommand } from '../permissions/index.js';
import { AGENT } from '../tools/agent.js';
import type { Tool } from '../tools/tool.js';
import type { Turn } from '../turn/config.js';
import type { Work } from '../work.js';

const MAX_LABEL_CHARS = 160;

function isHooked(work: Work, name: string): boolean {
  return TOOL_EVENTS.some((event) => hasHooks(work, event, name));
}

export function labelOf({ config, modelEnv }: Turn, tool: Tool, input: unknown): string {
  const subject = redact(tool.label(input, config.policy.root), modelEnv);
  return oneLine(subject ? `${tool.name}: ${subject}` : tool.name, MAX_LABEL_CHARS);
}

/** A command that only reads can run beside others, unless it moves the shell that they share. */
function isSafe(tool: Tool, input: unknown, root: string): boolean {
  const access = tool.access(input, root);
  if (access.type !== 'command') return tool.isConcurrencySafe(input);
  const inBackground = Reflect.get(Object(input), 'run_in_background') === true;
  return !inBackground && !/\b(cd|pushd|popd)\b/.test(access.command) && isReadOnlyCommand(access.command);
}

/** How the workflow should schedule a call. One that is invalid only needs its error recorded. */
export function planCall(work: Work, id: string, block: ToolUseBlock): Call {
  const { turn } = work;
  const tool = turn.tools.get(block.name);
  try {
    const input = tool?.schema.parse(block.input);
    if (tool) {
      // A hook can rewrite the input, and a rewritten command may no longer only read.
      const safe =
        tool.isConcurrencySafe(input) ||
        (!hasHooks(work, 'PreToolUse', tool.name) && isSafe(tool, input, turn.config.policy.root));
      return {
        id,
        label: labelOf(turn, tool, input),
        safe,
        quick: (tool.pace === 'quick' || (tool.pace === 'varies' && safe)) && !isHooked(work, tool.name),
      };
    }
  } catch {
    // The call's own activity tells the model what is wrong with it.
  }
  return { id, label: oneLine(block.name, MAX_LABEL_CHARS), safe: false, quick: tool?.pace !== 'slow' };
}

/** A reply can still be discarded, so nothing with an effect may start early: no hook, and no subagent. */
export function mayStartEarly(work: Work, name: string): boolean {
  return name !== AGENT && !isHooked(work, name);
}
