import { messageOf } from '../../protocol/user-error.js';
import { pause } from '../jobs/follow.js';
import { MAX_REPLY_BYTES, timedOut, timeoutMsOf } from './limits.js';
import type { Hook, HookContext, HookInput, Reply } from './types.js';

type HttpHook = Extract<Hook, { type: 'http' }>;
type WorkerHook = Exclude<Hook, { type: 'command' }>;

function headersOf(
  { headers = {}, allowedEnvVars = [] }: HttpHook,
  { env }: HookContext,
): Record<string, string> {
  const expand = (_: string, braced?: string, bare?: string): string => {
    const name = braced ?? bare ?? '';
    return allowedEnvVars.includes(name) ? (env[name] ?? '') : '';
  };
  return Object.fromEntries(
    Object.entries(headers).map(([name, value]) => [
      name.toLowerCase(),
      value.replace(/\$\{(\w+)\}|\$(\w+)/g, expand),
    ]),
  );
}

async function post(
  hook: HttpHook,
  input: HookInput,
  context: HookContext,
  signal: AbortSignal,
): Promise<Reply> {
  const { Agent, request } = await import('undici');
  // The hook's own timeout is the only one.
  const dispatcher = new Agent({ maxResponseSize: MAX_REPLY_BYTES, headersTimeout: 0, bodyTimeout: 0 });
  try {
    const { statusCode, body } = await request(hook.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', ...headersOf(hook, context) },
      body: JSON.stringify(input),
      dispatcher,
      signal,
    });
    const stdout = await body.text();
    return statusCode < 300
      ? { code: 0, stdout, stderr: '' }
      : { failure: `answered with status ${statusCode}` };
  } finally {
    await dispatcher.destroy();
  }
}

async function call(
  hook: WorkerHook,
  input: HookInput,
  context: HookContext,
  signal: AbortSignal,
): Promise<Reply> {
  try {
    if (hook.type === 'http') return await post(hook, input, context, signal);
    const toolUseId = 'tool_use_id' in input ? input.tool_use_id : undefined;
    // A copy, so that a function cannot change the input behind the checks that follow.
    const output = await hook.run(structuredClone(input), toolUseId, { signal });
    return { code: 0, stdout: JSON.stringify(output ?? {}), stderr: '' };
  } catch (error) {
    return { failure: `failed: ${messageOf(error)}` };
  }
}

/** Runs a hook that dies with the worker. The timeout holds even if a function ignores its signal. */
export async function runWorkerHook(
  hook: WorkerHook,
  input: HookInput,
  context: HookContext,
): Promise<Reply> {
  const ending = new AbortController();
  let reply = timedOut(hook);
  const answered = call(hook, input, context, ending.signal).then((answer) => {
    reply = answer;
  });
  try {
    await pause(timeoutMsOf(hook), context.signal, answered);
    return reply;
  } finally {
    ending.abort();
  }
}
