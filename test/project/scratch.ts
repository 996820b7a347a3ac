import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A folder that lasts for one test. A `{ link }` value makes a symbolic link to another path in it. */
export function scratch(files = {}) {
  const top = realpathSync(mkdtempSync(join(tmpdir(), 'ql ext-')));
  onTestFinished(() => rmSync(top, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    const path = join(top, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === 'object' && 'link' in content) symlinkSync(join(top, content.link), path);
    else writeFileSync(path, content);
  }
  return top;
}

/** A repository at `repo/` beside a home at `home/`. `short` takes the scratch folder out of a result. */
export function project(files, root = 'repo') {
  const top = scratch({ 'repo/.git/config': 'token', [`${root}/.keep`]: '', ...files });
  const where = {
    root: join(top, root),
    env: { HOME: join(top, 'home') },
    excludes: [],
    mayRead: () => true,
  };
  return { top, where, short: (value) => JSON.parse(JSON.stringify(value).replaceAll(`${top}/`, '')) };
}

export const savedOnWindows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;
