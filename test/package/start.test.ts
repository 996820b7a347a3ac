import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { root } from '../../scripts/prepare.js';
import { agent } from '../support/agent.js';

function start({ cwd, env }, ...args) {
  const npm = ['--prefix', root, '--silent', '--no-update-notifier', 'start', '--'];
  const started = promisify(execFile)('npm', [...npm, ...args], { cwd, env });
  started.child.stdin.end();
  return started;
}

test("npm start takes a word that is no command as a task, in the caller's folder and shell", async () => {
  const command = 'echo "$PWD $PATH"; env | grep -c ^npm_ || true';
  const a = await agent([call('Bash', { command }), ({ results }) => results[0].text.trim()]);
  const { stdout } = await start(a, 'tidy', '--allowedTools', 'Bash');
  expect(stdout).toBe(`${a.cwd} ${a.env.PATH}\n0\n`);
  expect(a.sent(0)[0].content.at(-1).text).toBe('tidy');
});

test('npm start passes a command on', async () => {
  const a = await agent([]);
  expect(JSON.parse((await start(a, 'status', '--json')).stdout)).toMatchObject({ namespace: 'default' });
});
