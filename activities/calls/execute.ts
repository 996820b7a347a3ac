import { textOf } from '../../protocol/content.js';
import { messageOf } from '../../protocol/user-error.js';
import { fireHooks, hasHooks } from '../hooks/fire.js';
import { commit, part, recorded } from '../journal.js';
import { unlessAborted } from '../mcp/abort.js';
import { guardsOf } from '../permissions/index.js';
import { type ToolOutput, failure } from '../tools/tool.js';
import { type Work, requireRegular } from '../work.js';
import { type Intent, JournalFault, type LoadedCall, claimCall, contextOf } from './call.js';
import { type Ended, type Valid, asCall, grantedPolicy } from './screen.js';

export const OUTCOME_UNKNOWN =
  'Interrupted, outcome unknown: the call started, and may or may not have taken effect. It was not repeated. Check before you make it again.';

async function run(
  work: Work,
  call: LoadedCall,
  { tool, input }: Valid,
  intent: Intent,
): Promise<ToolOutput> {
  if (tool.pace === 'slow') requireRegular(work);
  if (tool.afterCrash === 'report' && !(await claimCall(work, intent)).first) return failure(OUTCOME_UNKNOWN);
  const context = contextOf(work, call, intent);
  const access = tool.access(input, call.cwd);
  if (access.type === 'read') context.guards = guardsOf(work.turn.config.policy, access.path);
  // A host that was granted for the session counts as one that a rule names, at each redirect too.
  if (access.type === 'fetch') context.guards = guardsOf(await grantedPolicy(work));
  try {
    work.signal.throwIfAborted();
    // A handler that ignores its signal must not hold up an interrupt or a shutdown.
    return await unlessAborted(tool.run(input, context), work.signal);
  } catch (error) {
    if (work.signal.aborted || error instanceof JournalFault) throw error;
    return failure(`${tool.name} failed: ${messageOf(error)}`);
  }
}

/** What the tool returned, if an attempt got as far as its hooks. */
export function savedOutput(work: Work): Promise<ToolOutput | undefined> {
  return recorded<ToolOutput>(part(work, 'output'));
}

/** Runs a call that has been let through, and then its hooks. */
export async function execute(work: Work, call: LoadedCall, valid: Valid, intent: Intent): Promise<Ended> {
  const { name } = valid.tool;
  if (!hasHooks(work, 'PostToolUse', name) && !hasHooks(work, 'PostToolUseFailure', name)) {
    return { output: await run(work, call, valid, intent), notes: intent.notes };
  }
  const started = Date.now();
  // A hook can be slow, and a crash during it must not turn a known result into an unknown one.
  const output =
    (await savedOutput(work)) ?? (await commit(part(work, 'output'), await run(work, call, valid, intent)));
  const common = { tool_name: name, tool_input: valid.raw, tool_use_id: call.block.id };
  const firing = { subject: name, head: call.head, call: asCall(valid, call) };
  const hooks = await (output.isError
    ? fireHooks(
        part(work, 'post'),
        'PostToolUseFailure',
        { ...common, error: textOf(output.content) },
        firing,
      )
    : fireHooks(
        part(work, 'post'),
        'PostToolUse',
        { ...common, tool_response: output.response ?? output.content, duration_ms: Date.now() - started },
        firing,
      ));
  const { updatedOutput: updated } = hooks;
  const content =
    updated === undefined ? output.content : typeof updated === 'string' ? updated : JSON.stringify(updated);
  const objections = hooks.blocks.map((reason) => `A hook objects to that ${name} call: ${reason}`);
  return {
    output: { ...output, content },
    notes: [...(intent.notes ?? []), ...objections, ...hooks.context],
    stop: hooks.stop,
  };
}
