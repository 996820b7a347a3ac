import { appendFile, mkdir, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { LRUCache } from 'lru-cache';
import writeFileAtomic from 'write-file-atomic';
import type { Item } from '../../protocol/log.js';
import { positionOf } from '../../protocol/steps.js';
import { readTranscript } from '../../store/entries.js';
import { callsOf, resultBlock } from '../../protocol/projection.js';
import type { Work } from '../work.js';

const MAX_REMEMBERED_FILES = 1_000;

/** How far a file has been written. */
interface Written {
  head: string;
  bytes: number;
  /** The entries since the last reply, which is all that a later line can refer to. */
  recent: Item[];
}

const files = new LRUCache<string, Promise<Written | undefined>>({ max: MAX_REMEMBERED_FILES });

export function transcriptPathOf(sessionDir: string, sessionId: string): string {
  return join(sessionDir, 'transcripts', `${sessionId}.jsonl`);
}

function linesOf(items: Item[], earlier: Item[], sessionId: string): string {
  const replies = new Map(
    [...earlier, ...items].flatMap((item) => (item.kind === 'assistant' ? [[item.id, callsOf(item)]] : [])),
  );
  const messageOf = (item: Item) => {
    if (item.kind === 'user') return { role: 'user', content: item.text };
    if (item.kind === 'assistant')
      return {
        id: item.messageId,
        role: 'assistant',
        model: item.model,
        content: item.content,
        stop_reason: item.stopReason,
        usage: item.usage,
      };
    const { replyId, index } = positionOf(item.id);
    return { role: 'user', content: [resultBlock(replies.get(replyId)?.[index]?.id ?? item.id, item)] };
  };
  return items
    .map((item) => {
      const message = messageOf(item);
      const isMeta = item.kind === 'user' && item.origin !== 'prompt';
      return `${JSON.stringify({ type: message.role, uuid: item.id, sessionId, ...(isMeta && { isMeta }), message })}\n`;
    })
    .join('');
}

async function write(
  { store, owner }: Work,
  path: string,
  head: string | undefined,
  known: Written | undefined,
): Promise<Written> {
  // Another worker may have written the file since.
  const intact = known && (await stat(path).catch(() => undefined))?.size === known.bytes ? known : undefined;
  if (intact && (head === undefined || intact.recent.some((item) => item.id === head))) return intact;
  const { items, reached } =
    head === undefined ? { items: [], reached: false } : await readTranscript(store.db, head, intact?.head);
  const base = reached ? intact : undefined;
  const text = linesOf(items, base?.recent ?? [], owner.rootId);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await (base ? appendFile(path, text) : writeFileAtomic(path, text, { fsync: false }));
  const all = [...(base?.recent ?? []), ...items];
  const recent = all.slice(
    Math.max(
      0,
      all.findLastIndex((item) => item.kind === 'assistant'),
    ),
  );
  return { head: head ?? '', bytes: (base?.bytes ?? 0) + Buffer.byteLength(text), recent };
}

/** Brings the agent's transcript, in the form that hook scripts parse, up to `head`. Only hooks cause it to be written. */
export async function writeTranscript(work: Work, head: string | undefined): Promise<string> {
  const path = transcriptPathOf(work.turn.sessionDir, work.owner.sessionId);
  const written = (files.get(path) ?? Promise.resolve(undefined)).then((known) =>
    write(work, path, head, known),
  );
  files.set(
    path,
    written.catch(() => undefined),
  );
  await written;
  return path;
}
