import { z } from 'zod';
import { type Answer, type Grant, type RequestKind, grantKeyOf } from '../../protocol/requests.js';
import { grantRules, grantedRules } from '../../store/grants.js';
import { type StoredRequest } from '../../store/requests.js';
import { fireHooks } from '../hooks/fire.js';
import { part, recorded } from '../journal.js';
import { type Call, type Decision, type Policy, decide, withAllowRules } from '../permissions/index.js';
import { realPath } from '../permissions/paths.js';
import { answered, askUserQuestion } from '../tools/ask-user-question.js';
import { type Tool, type ToolOutput, failure } from '../tools/tool.js';
import type { Work } from '../work.js';
import type { LoadedCall } from './call.js';
import { movedTarget } from './targets.js';

type Json = Record<string, unknown>;

/** A call whose input has been validated. `raw` is that input as it was given. */
export interface Valid {
  tool: Tool;
  raw: Json;
  input: unknown;
}

/** How a call ended, before it is made fit for the model. */
export interface Ended {
  output: ToolOutput;
  notes?: string[];
  /** The input that was refused. */
  denied?: Json;
  stop?: string;
}

export type Screened =
  | ({ type: 'ended' } & Ended)
  | ({ type: 'run'; notes: string[] } & Valid)
  | ({ type: 'ask'; kind: RequestKind; reason?: string; always: string[]; path?: string } & Valid);

export function validate(
  { turn }: Work,
  { block, malformed }: LoadedCall,
  raw = block.input,
): Valid | ({ type: 'ended' } & Ended) {
  const invalid = (advice: string) => ({ type: 'ended', output: failure(advice) }) as const;
  const tool = turn.tools.get(block.name);
  if (!tool)
    return invalid(
      `There is no tool named ${block.name}. The tools are: ${[...turn.tools.keys()].join(', ') || 'none'}.`,
    );
  if (malformed)
    return invalid(
      'The input was cut off or is not valid JSON, so the call did not run. Send it again, in smaller pieces if it is long.',
    );
  const parsed = tool.schema.safeParse(raw);
  return parsed.success
    ? { tool, raw, input: parsed.data }
    : invalid(`The input is not valid for ${tool.name}:\n${z.prettifyError(parsed.error)}`);
}

export function asCall({ tool, raw, input }: Valid, { cwd }: LoadedCall): Call {
  return { tool: tool.name, input: raw, access: tool.access(input, cwd), cwd };
}

function pathOf({ access }: Call): string | undefined {
  return 'path' in access ? realPath(access.path) : undefined;
}

function denied({ raw }: Valid, why: string, rest: Partial<Ended> = {}): Screened {
  return { type: 'ended', output: failure(why), denied: raw, ...rest };
}

/** The turn's policy, with what `approve --always` and PermissionRequest hooks have added for the session. */
export async function grantedPolicy({ turn, store, owner }: Work): Promise<Policy> {
  return withAllowRules(turn.config.policy, await grantedRules(store.db, owner.rootId));
}

/** The session's own grants are looked up only when the turn's policy is not enough. */
async function decideWithGrants(work: Work, call: Call): Promise<Decision> {
  const { policy } = work.turn.config;
  const decision = await decide(policy, call);
  if (decision.type === 'allow') return decision;
  const granted = await grantedPolicy(work);
  return granted.rules.allow.length === policy.rules.allow.length ? decision : decide(granted, call);
}

function firePreToolUse(work: Work, call: LoadedCall, valid: Valid) {
  const fields = { tool_name: valid.tool.name, tool_input: valid.raw, tool_use_id: call.block.id };
  return fireHooks(part(work, 'pre'), 'PreToolUse', fields, {
    subject: valid.tool.name,
    head: call.head,
    call: asCall(valid, call),
  });
}

/** Validation, PreToolUse hooks, the policy and PermissionRequest hooks. Doing it again runs no hook again. */
export async function screen(
  work: Work,
  call: LoadedCall,
  advise: (valid: Valid) => Promise<string | undefined>,
): Promise<Screened> {
  const given = validate(work, call);
  if ('type' in given) return given;
  const pre = await firePreToolUse(work, call, given);
  const notes = pre.context;
  if (pre.stop !== undefined)
    return {
      type: 'ended',
      output: failure(`A hook stopped the turn, so the call did not run: ${pre.stop}`),
      stop: pre.stop,
    };
  if (pre.decision === 'deny')
    return denied(given, `A PreToolUse hook blocked the call: ${pre.reason ?? 'no reason was given'}`, {
      notes,
    });
  const valid = pre.updatedInput ? validate(work, call, pre.updatedInput) : given;
  if ('type' in valid) return valid;

  const asked = { ...asCall(valid, call), hook: pre.decision };
  const decision = await decideWithGrants(work, asked);
  if (decision.type === 'deny') return denied(valid, `Permission denied. ${decision.reason}`, { notes });
  if (valid.tool === askUserQuestion) {
    const answers = z.record(z.string(), z.string()).safeParse(pre.updatedInput?.answers).data;
    if (answers) return { type: 'ended', output: answered({ answers }), notes };
    if (work.turn.config.policy.mode !== 'dontAsk')
      return { type: 'ask', kind: 'question', always: [], ...valid };
  }
  if (decision.type === 'allow') return { type: 'run', notes, ...valid };
  const advice = await advise(valid);
  if (advice !== undefined) return { type: 'ended', output: failure(advice), notes };
  const reason = (pre.decision === 'ask' && pre.reason) || decision.reason;
  return (
    (await askHooks(work, call, valid, notes)) ?? {
      type: 'ask',
      kind: 'approval',
      reason,
      always: decision.always,
      path: pathOf(asked),
      ...valid,
    }
  );
}

/** Undefined when the PermissionRequest hooks leave it to a person. */
async function askHooks(
  work: Work,
  call: LoadedCall,
  valid: Valid,
  notes: string[],
): Promise<Screened | undefined> {
  const fields = { tool_name: valid.tool.name, tool_input: valid.raw, tool_use_id: call.block.id };
  const hooks = await fireHooks(part(work, 'request'), 'PermissionRequest', fields, {
    subject: valid.tool.name,
    head: call.head,
    call: asCall(valid, call),
  });
  if (hooks.decision === 'deny' || hooks.stop !== undefined) {
    const why = `A PermissionRequest hook denied the call: ${hooks.reason ?? hooks.stop ?? 'no reason was given'}`;
    return denied(valid, why, { notes, stop: hooks.stop ?? (hooks.interrupt ? why : undefined) });
  }
  if (hooks.decision !== 'allow') return undefined;
  if (hooks.allowRules.length > 0) {
    // A malformed rule must fail here, not in every later decision of the session.
    withAllowRules(work.turn.config.policy, hooks.allowRules);
    await work.store.write((tx) => grantRules(tx, work.owner.rootId, hooks.allowRules));
  }
  return approved(work, call, hooks.updatedInput ?? valid.raw, notes);
}

/** An approval answers a question, and lifts no denial: the disk may have changed while it waited. */
async function approved(
  work: Work,
  call: LoadedCall,
  raw: Json,
  notes: string[],
  path?: string,
): Promise<Screened> {
  const valid = validate(work, call, raw);
  if ('type' in valid) return valid;
  const asked = asCall(valid, call);
  const decision = await decide(work.turn.config.policy, asked);
  if (decision.type === 'deny') return denied(valid, `Permission denied. ${decision.reason}`, { notes });
  if (path !== undefined && pathOf(asked) !== path) {
    return denied(
      valid,
      `The approval was for ${path}, but the path now leads to ${pathOf(asked)}, so the call did not run.`,
      { notes },
    );
  }
  return { type: 'run', notes, ...valid };
}

export async function grantOf(work: Work, { nonce }: Answer): Promise<Grant | undefined> {
  return nonce === undefined ? undefined : recorded<Grant>({ ...work, key: grantKeyOf(work.key, nonce) });
}

/** What a person's answer makes of the call. What runs is the input that they were shown. */
export async function screenAnswered(
  work: Work,
  call: LoadedCall,
  { request, answer }: Required<StoredRequest>,
): Promise<Screened> {
  const given = validate(work, call);
  if ('type' in given) return given;
  const { context: notes } = await firePreToolUse(work, call, given);
  const raw = request.tool_input ?? given.raw;
  if (answer.decision !== 'allow') {
    const why =
      answer.decision === 'timeout'
        ? 'Nobody answered in time, so the call was denied.'
        : 'The user denied this call.';
    return denied({ ...given, raw }, answer.message ? `${why} They said: ${answer.message}` : why, { notes });
  }
  if (request.kind === 'question') return { type: 'ended', output: answered(answer), notes };
  const { updatedInput } = (await grantOf(work, answer)) ?? {};
  if (updatedInput) return approved(work, call, updatedInput, notes);
  const screened = await approved(work, call, raw, notes, request.path);
  if (screened.type !== 'run') return screened;
  const moved = await movedTarget(work, asCall(screened, call), request.cwd);
  if (moved === undefined) return screened;
  const why = `The command now leads to ${moved}, which it did not when approval was asked for, so it did not run. Make the call again if you mean that.`;
  return denied({ ...given, raw }, why, { notes });
}
