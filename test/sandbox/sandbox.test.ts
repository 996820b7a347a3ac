import { once } from 'node:events';
import { chmodSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { checkSandbox } from '../../activities/sandbox/index.js';
import { bash } from '../../activities/tools/bash.js';
import { UNTIL_GO, read, startWorker, written } from '../jobs/processes.js';
import { noSandbox } from '../support/programs.js';
import { scratchFolder, toolContext } from '../support/tool-context.js';

beforeEach(({ skip }) => skip(...noSandbox()));

function confined(files = {}, rules = () => ({})) {
  const root = scratchFolder(files);
  const none = { unwritable: [], unreadable: [], readable: [], allowedDomains: [], deniedDomains: [] };
  return toolContext(root, { confinement: { ...none, writable: [root], ...rules(root) } });
}

test('a confined command writes and reads only where it may, and no input lifts that', async () => {
  const outside = scratchFolder({ 'private/key': 'hush', 'private/open/note': 'visible' });
  const context = confined({ 'sub/a.lock': 'locked', '.env': 'hush' }, (root) => ({
    unwritable: [join(root, '**/*.lock')],
    unreadable: [join(outside, 'private'), join(root, '**/.env')],
    readable: [join(outside, 'private/open')],
  }));
  const command = `exec 2>/dev/null; echo a >inside; echo b >${outside}/escaped; echo c >sub/a.lock
    cat .env ${outside}/private/key ${outside}/private/open/note; cd sub; echo d >"$TMPDIR/t" && exit 9`;
  const result = await bash.run(bash.schema.parse({ command, dangerouslyDisableSandbox: true }), context);
  expect(result).toMatchObject({
    content: 'Exit code 9\nvisible',
    effects: { cwd: join(context.root, 'sub') },
  });
  expect(readdirSync(context.root).sort()).toEqual(['.env', 'inside', 'sub']);
  expect(readdirSync(outside)).toEqual(['private']);
  expect(read(context.root, 'sub/a.lock')).toBe('locked');
});

test('a loopback port is out of reach, directly and by proxy, even when a rule names it', async () => {
  const paths = [];
  const server = createServer((request, response) => response.end(`${paths.push(request.url)}`));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const context = confined({}, () => ({ allowedDomains: ['localhost', '127.0.0.1', '*'] }));
  const command = `for host in 127.0.0.1 localhost; do for skip in '*' ''; do
    curl -fs -m 10 --noproxy "$skip" "http://$host:${port}/$SANDBOX_RUNTIME" >/dev/null && echo reached || echo refused
  done; done | xargs`;
  expect((await bash.run({ command }, context)).content).toBe('refused refused refused refused');
  expect(paths).toEqual([]);
  expect((await bash.run({ command }, toolContext(context.root))).content).toBe(
    'reached reached reached reached',
  );
});

test('programs in the workspace are on the PATH only inside the sandbox', async () => {
  const context = confined({ 'bin/bwrap': '#!/bin/sh\necho planted\n' });
  chmodSync(join(context.root, 'bin/bwrap'), 0o755);
  const env = { ...context.env, PATH: `${context.root}/bin:${context.env.PATH}` };
  const { content } = await bash.run({ command: 'echo "$SANDBOX_RUNTIME $(bwrap)"' }, { ...context, env });
  expect(content).toBe('1 planted');
});

test("git sees none of the sandbox's mount points, and keeps the user's ignore list", async () => {
  const files = { 'a.txt': 'a', 'b.tmp': 'b' };
  const context = confined(files, (root) => ({ unwritable: [join(root, 'policy.json')] }));
  context.env = { ...context.env, HOME: scratchFolder({ '.config/git/ignore': '*.tmp' }) };
  await bash.run({ command: 'git init -q' }, toolContext(context.root));
  const { content } = await bash.run({ command: 'git add -A; git status --short; nope' }, context);
  expect(content).toMatch(/^Exit code 127\nA  a.txt\n.*line 1: nope/);
});

test('a protected path stays protected when another command in the workspace ends', async () => {
  const context = confined({}, (root) => ({ unwritable: [join(root, 'policy.json')] }));
  const command = `echo x >runs; ${UNTIL_GO}; echo x >policy.json; echo x >.mcp.json`;
  const running = bash.run({ command }, context);
  await written(context.root, 'runs');
  await bash.run({ command: 'true' }, toolContext(context.root, { confinement: context.confinement }));
  writeFileSync(join(context.root, 'go'), '');
  await running;
  const left = readdirSync(context.root, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  expect(left.map(({ name }) => name).sort()).toEqual(['go', 'runs']);
});

test('a confined command outlives its worker', async () => {
  const context = confined();
  const input = { command: `echo x >>runs; ${UNTIL_GO}; echo done; exit 7` };
  const kill = startWorker(input, context);
  await written(context.root, 'runs');
  await kill();
  writeFileSync(join(context.root, 'go'), '');
  expect((await bash.run(input, context)).content).toBe('Exit code 7\ndone');
  expect(read(context.root, 'runs')).toBe('x\n');
});

test('a stopped command leaves nothing of the sandbox in the workspace', async () => {
  const context = confined();
  const input = { command: `echo x >runs; ${UNTIL_GO}`, run_in_background: true };
  await bash.run(input, context);
  await written(context.root, 'runs');
  await bash.abandon(input, context);
  expect(readdirSync(context.root)).toEqual(['runs']);
});

test('the check passes where the sandbox works', async () => {
  const { confinement, root, env } = confined();
  await expect(checkSandbox(confinement, root, env)).resolves.toBeUndefined();
});

test.runIf(process.platform === 'linux')(
  'without bubblewrap the check says so, and no command runs',
  async () => {
    const context = confined();
    const env = { PATH: scratchFolder() };
    symlinkSync('/bin/bash', join(env.PATH, 'bash'));
    await expect(checkSandbox(context.confinement, context.root, env)).rejects.toThrow(
      /bwrap.*apt install bubblewrap/,
    );
    const { content } = await bash.run({ command: 'echo x >runs' }, { ...context, env });
    expect(content).toMatch(/^Exit code 126\nThe sandbox could not start/);
    expect(readdirSync(context.root)).toEqual([]);
  },
);
