import { type Effects, type ImageBlock, type TextBlock, textOf } from '../../protocol/content.js';
import type { SessionEvent } from '../../protocol/events.js';
import type { ResultItem } from '../../protocol/log.js';
import { type ToolDone, callIdOf, positionOf } from '../../protocol/steps.js';
import { oneLine, plural, redact } from '../../protocol/text.js';
import { appendEntries } from '../../store/entries.js';
import { publish } from '../../store/events.js';
import { offload } from '../context/offload.js';
import { sizeOfItem } from '../context/size.js';
import { commit, notices } from '../journal.js';
import { nestedMemory, renderMemory } from '../project/memory.js';
import { fitImage } from '../tools/files/image.js';
import { read } from '../tools/read.js';
import { STRUCTURED_OUTPUT } from '../tools/structured-output.js';
import type { Tool, ToolOutput } from '../tools/tool.js';
import { whereOf } from '../turn/resolve.js';
import { reminder } from '../turn/system-prompt.js';
import { taskNews } from '../turn/tasks.js';
import type { Work } from '../work.js';
import type { LoadedCall } from './call.js';
import type { Ended } from './screen.js';

const DEFAULT_MAX_RESULT_CHARS = 50_000;
const MAX_RESULT_IMAGES = 10;
const MAX_PREVIEW_CHARS = 100;

async function fitted(block: ImageBlock): Promise<ImageBlock | TextBlock> {
  const image = await fitImage(Buffer.from(block.source.data, 'base64'));
  return 'advice' in image ? { type: 'text', text: image.advice } : image;
}

/** Content is made valid before it is stored, so that no result can fail a later request. */
async function contentOf(
  work: Work,
  tool: Tool | undefined,
  { content, isError }: ToolOutput,
): Promise<ResultItem['content']> {
  const given = typeof content === 'string' ? [] : content.filter((block) => block.type === 'image');
  const allowed = given.slice(0, isError ? 0 : MAX_RESULT_IMAGES);
  const blocks = tool === read ? allowed : await Promise.all(allowed.map(fitted));
  const omitted = given.length > allowed.length ? `[Images left out: ${given.length - allowed.length}.]` : '';
  const whole = [textOf(content), textOf(blocks), omitted]
    .filter((text) => /\S/.test(text))
    .join('\n')
    .toWellFormed();
  const text =
    whole.length > (tool?.maxResultChars ?? DEFAULT_MAX_RESULT_CHARS)
      ? await offload(work.turn.sessionDir, work.key, whole)
      : whole;
  const images = blocks.filter((block) => block.type === 'image');
  if (images.length === 0) return text || (isError ? 'The call failed, and gave no reason.' : '(no output)');
  return text ? [{ type: 'text', text }, ...images] : images;
}

/** Output stays out of the history: it may be any file's content. */
function previewOf({ turn }: Work, { content, isError }: ResultItem): string {
  const lines = textOf(content).trim().split('\n');
  return isError
    ? oneLine(redact(lines[0] ?? '', turn.modelEnv), MAX_PREVIEW_CHARS)
    : plural(lines.length, 'line');
}

/** Instruction files near a file that the call touched, and background commands that have ended meanwhile. */
async function newsOf(work: Work, { memory, isLast }: LoadedCall, own: Effects = {}) {
  const { turn } = work;
  const nested =
    own.file && (await nestedMemory(whereOf(turn.config.policy, turn), own.file.path, memory.instructions));
  const ended = isLast
    ? await taskNews(
        work,
        [...memory.tasks.keys()].filter((id) => id !== own.taskEnded),
      )
    : [];
  const found = nested?.files.length
    ? [{ text: renderMemory(nested.files), effects: { instructions: nested.files.map((file) => file.path) } }]
    : [];
  // A file that could not be used is named once, not at every Read near it.
  const unseen = (nested?.notices ?? []).filter((notice) => !memory.instructions.has(notice));
  return { news: [...found, ...ended], unseen };
}

/** Stores the call's one result. If another attempt or the end of the turn was first, returns that one's. */
export async function recordResult(
  work: Work,
  call: LoadedCall,
  { output, notes = [], denied, stop }: Ended,
): Promise<ToolDone> {
  const { block } = call;
  const { news, unseen } = await newsOf(work, call, output.effects);
  const effects: Effects[] = [
    output.effects ?? [],
    ...news.map((item) => item.effects),
    unseen.length > 0 ? { instructions: unseen } : [],
  ].flat();
  const allNotes = [...notes, ...news.map((item) => item.text)].map(reminder);
  const item: ResultItem = {
    kind: 'result',
    id: work.key,
    content: await contentOf(work, work.turn.tools.get(block.name), output),
    isError: output.isError || undefined,
    notes: allNotes.length > 0 ? allNotes : undefined,
    effects: effects.length > 0 ? effects : undefined,
  };
  const tasks =
    effects.filter((effect) => effect.taskStarted).length -
    effects.filter((effect) => effect.taskEnded).length;
  const outcome: ToolDone = {
    type: 'done',
    size: sizeOfItem(item),
    isError: item.isError,
    preview: previewOf(work, item),
    tasks: tasks || undefined,
    stop,
    structured:
      block.name === STRUCTURED_OUTPUT
        ? output.effects?.structuredOutput
          ? 'accepted'
          : 'refused'
        : undefined,
  };
  const denial =
    denied &&
    ({
      type: 'denial',
      denial: { tool_name: block.name, tool_use_id: block.id, tool_input: denied },
    } as const);
  const events: SessionEvent[] = [
    ...(denial ? [denial] : []),
    { type: 'entry', id: item.id },
    ...notices(unseen),
  ];
  // Each result is the child of the one before it, whichever finishes first, so the log has them in call order.
  const { replyId, index } = positionOf(item.id);
  const parent = index === 0 ? replyId : callIdOf(replyId, index - 1);
  const committed = await commit(work, outcome, async (tx) => {
    await appendEntries(tx, work.owner, parent, [item]);
    await publish(tx, work.owner, events);
  });
  if (committed === outcome) work.conversations.follow(work.owner.sessionId, parent, item);
  return committed;
}
