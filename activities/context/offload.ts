import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { outputsDirOf } from '../../store/home.js';

const PREVIEW_START_CHARS = 1_200;
const PREVIEW_END_CHARS = 600;

/** Saves text where the model may Read it. The same name always holds the same text, so a retry is harmless. */
export async function saveOutput(sessionDir: string, name: string, text: string): Promise<string> {
  const path = join(outputsDirOf(sessionDir), `${name}.txt`);
  await mkdir(outputsDirOf(sessionDir), { recursive: true, mode: 0o700 });
  await writeFileAtomic(path, text);
  return path;
}

/** What the model is shown in place of a text that is too long for it. */
export async function offload(sessionDir: string, name: string, text: string): Promise<string> {
  if (text.length <= 2 * (PREVIEW_START_CHARS + PREVIEW_END_CHARS)) return text;
  const path = await saveOutput(sessionDir, name, text);
  return [
    text.slice(0, PREVIEW_START_CHARS),
    `[Too long to show: all ${text.length} characters are in ${path} . Grep it, or Read it in parts with offset and limit.]`,
    text.slice(-PREVIEW_END_CHARS),
  ]
    .join('\n')
    .toWellFormed();
}
