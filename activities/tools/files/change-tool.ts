import type { StructuredPatchHunk } from 'diff';
import { failure, type Tool, type ToolContext, type ToolOutput } from '../tool.js';
import { hunksOf, unifiedDiff } from './patch.js';
import { absolutePath, type Refusal, shortPath } from './paths.js';
import { type Plan, planChange, type Reviser, type Snapshot, snapshot } from './plan.js';
import { commit, discardStaged, stage } from './staging.js';
import { hashOf, versionOf } from './version.js';

/*
 * A change happens once. Each attempt stages the new content under a name of its own and then claims the call; only
 * the staged file on record is ever moved into place, and a file can be moved once. The hashes tell a later attempt
 * what became of it. Removing that file is what stops an attempt that is still running.
 */
interface Change {
  path: string;
  staged: string;
  /** Null for a new file. */
  before: string | null;
  after: string;
  summary: string;
}
type Intent = Change | Refusal;

/** What hooks learn of a change. The old content is absent when an earlier attempt already replaced it. */
interface Facts {
  filePath: string;
  isNew: boolean;
  originalFile: string | null;
  structuredPatch: StructuredPatchHunk[];
}

interface ChangeSpec<Input> extends Reviser<Input>, Pick<Tool<Input>, 'name' | 'description' | 'schema'> {
  response(input: Input, facts: Facts): unknown;
}

const INTERRUPTED = 'Interrupted before the file was changed.';

/** A tool that changes one file, atomically and at most once. */
export function changeTool<Input extends { file_path: string }>(spec: ChangeSpec<Input>): Tool<Input> {
  return {
    name: spec.name,
    description: spec.description,
    schema: spec.schema,
    pace: 'slow',
    afterCrash: 'rerun',
    isConcurrencySafe: () => false,
    access: (input, cwd) => ({ type: 'edit', path: absolutePath(input.file_path, cwd) }),
    label: (input, root) => shortPath(input.file_path, root),

    async check(input, context) {
      const plan = await planChange(spec, input, context);
      return 'advice' in plan ? plan.advice : undefined;
    },

    async preview(input, context) {
      const plan = await planChange(spec, input, context);
      if ('advice' in plan) return `${plan.advice}\n${JSON.stringify(input, null, 2)}`;
      return unifiedDiff(
        shortPath(plan.path, context.root),
        plan.file?.bytes.toString(),
        plan.next.toString(),
      );
    },

    run: (input, context) => run(spec, input, context),
    abandon,
  };
}

async function run<Input extends { file_path: string }>(
  spec: ChangeSpec<Input>,
  input: Input,
  context: ToolContext,
): Promise<ToolOutput> {
  context.signal.throwIfAborted();
  // After a change that landed, the plan is a refusal, and the claim returns the change instead.
  const plan = await planChange(spec, input, context);
  const { intent } = await context.claim<Intent>('advice' in plan ? plan : await prepare(plan, context.key));
  if ('advice' in intent) {
    await discardFor(input, context);
    return failure(intent.advice);
  }
  context.signal.throwIfAborted();
  try {
    const current = await snapshot(intent.path);
    if (holds(current, intent.before)) await commit(intent.staged, intent.path, current.file?.stats);
  } finally {
    await discardStaged(intent.path, context.key);
  }
  const output = outcome(intent, await snapshot(intent.path));
  if (output.isError) return output;
  const facts = { filePath: absolutePath(input.file_path, context.cwd), isNew: intent.before === null };
  return { ...output, response: spec.response(input, { ...facts, ...(await difference(plan)) }) };
}

async function abandon(input: { file_path: string }, context: ToolContext): Promise<ToolOutput | undefined> {
  const { first, intent } = await context.claim<Intent>({ advice: INTERRUPTED });
  if ('advice' in intent) {
    await discardFor(input, context);
    return first || intent.advice === INTERRUPTED ? undefined : failure(intent.advice);
  }
  await discardStaged(intent.path, context.key);
  const current = await snapshot(intent.path);
  return holds(current, intent.before) ? failure(INTERRUPTED) : outcome(intent, current);
}

async function prepare({ path, file, next, summary }: Plan, key: string): Promise<Change> {
  const staged = await stage(path, next, file?.stats, key);
  return { path, staged, before: file ? hashOf(file.bytes) : null, after: hashOf(next), summary };
}

/** An attempt that died before its claim left a staged file that is on no record. */
async function discardFor(input: { file_path: string }, context: ToolContext): Promise<void> {
  const current = await snapshot(absolutePath(input.file_path, context.cwd));
  if ('path' in current) await discardStaged(current.path, context.key);
}

function holds(current: Snapshot | Refusal, hash: string | null): current is Snapshot {
  return 'path' in current && (current.file ? hashOf(current.file.bytes) : null) === hash;
}

function outcome(change: Change, current: Snapshot | Refusal): ToolOutput {
  if (!holds(current, change.after) || !current.file) {
    return failure(
      `Someone else changed ${change.path} during this call, so your change may or may not be in it. Read it again.`,
    );
  }
  const version = versionOf(current.file.bytes, current.file.stats);
  return { content: change.summary, effects: { file: { path: current.path, version } } };
}

async function difference(plan: Plan | Refusal): Promise<Pick<Facts, 'originalFile' | 'structuredPatch'>> {
  if ('advice' in plan || !plan.file) return { originalFile: null, structuredPatch: [] };
  const originalFile = plan.file.bytes.toString();
  return { originalFile, structuredPatch: await hunksOf(originalFile, plan.next.toString()) };
}
