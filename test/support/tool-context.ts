import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Claim, ToolContext } from '../../activities/tools/tool.js';

/** A folder that holds `files` and is removed when the test ends. */
export function scratchFolder(files: Record<string, string | Buffer> = {}): string {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'queryloop-test-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

/** The journal row of one call, kept in memory. */
export function memoryClaim(): Claim {
  let recorded: string | undefined;
  return async (intent) => {
    const first = recorded === undefined;
    recorded ??= JSON.stringify(intent);
    return { first, intent: JSON.parse(recorded) };
  };
}

/** The context of one call in `root`. Using it twice is a second attempt at that call. */
export function toolContext(root: string, overrides: Partial<ToolContext> = {}): ToolContext {
  return {
    key: randomUUID(),
    sessionId: 'test-session',
    root,
    cwd: root,
    env: { PATH: process.env.PATH ?? '', HOME: root },
    sessionDir: overrides.sessionDir ?? scratchFolder(),
    files: new Map(),
    tasks: new Map(),
    guards: { mayRead: () => true, host: () => 'allowed' },
    signal: new AbortController().signal,
    claim: memoryClaim(),
    ...overrides,
  };
}
