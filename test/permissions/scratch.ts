import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';
import { buildPolicy, decide } from '../../activities/permissions/index.js';
import { loadSettings } from '../../store/settings/index.js';

/** A folder of files that is removed after the test file. A text that starts with `-> ` makes a link. */
export function scratchFolders() {
  const parent = realpathSync(mkdtempSync(join(tmpdir(), 'queryloop-')));
  afterAll(() => rmSync(parent, { recursive: true, force: true }));
  return (files) => {
    const top = mkdtempSync(join(parent, 'case-'));
    for (const [name, content] of Object.entries(files)) {
      const path = join(top, name);
      mkdirSync(dirname(path), { recursive: true });
      if (typeof content === 'string' && content.startsWith('-> ')) symlinkSync(content.slice(3), path);
      else writeFileSync(path, content.constructor === Object ? JSON.stringify(content) : content);
    }
    return top;
  };
}

export const FILES = {
  'ws/.git/config': '',
  'ws/.claude/settings.json': '{}',
  'ws/.env': 'TOP-SECRET\n',
  'ws/README.md': 'hello\n',
  'ws/src/a.ts': 'hello\n',
  'ws/src/b c.ts': 'hello\n',
  'ws/secrets/key.pem': 'TOP-SECRET\n',
  'ws/bare/HEAD': '',
  'ws/planted/.claude/settings.json': '{}',
  'ws/links/out': '-> ../../outside',
  'ws/out': '-> ../outside',
  'ws/deep': '-> ../outside/deep',
  'ws/alias': '-> .env',
  'ws/config-link': '-> .git/config',
  'ws/dangling': '-> ../outside/new.txt',
  'ws/loop': '-> loop',
  'outside/note.txt': 'TOP-SECRET\n',
  'outside/deep/x': '',
  'user/.ssh/id': 'TOP-SECRET\n',
  'skills/one/SKILL.md': '',
  'state/db': 'TOP-SECRET\n',
  'state/sessions/s/outputs/1.txt': '',
  'state/sessions/other/outputs/1.txt': '',
};

export async function policyIn(top, { mode, state = 'state', root = 'ws', ...permissions } = {}) {
  const [cwd, home, userHome] = [root, state, 'user'].map((name) => join(top, name));
  const settings = await loadSettings(
    { cwd, permissionMode: mode, settings: { permissions } },
    { HOME: userHome },
  );
  const places = {
    root: cwd,
    home,
    userHome,
    sessionDirs: [join(home, 'sessions/s')],
    readable: [join(top, 'skills')],
  };
  return JSON.parse(JSON.stringify(buildPolicy(settings, places)));
}

export function bash(policy, command) {
  return { tool: 'Bash', input: { command }, access: { type: 'command', command }, cwd: policy.root };
}

export function file(policy, tool, name) {
  const path = name.startsWith('/') ? name : `${policy.root}/${name}`;
  const type = tool === 'Edit' || tool === 'Write' ? 'edit' : 'read';
  return { tool, input: { file_path: path }, access: { type, path }, cwd: policy.root };
}

export async function verdict(policy, call) {
  return (await decide(policy, call)).type;
}
