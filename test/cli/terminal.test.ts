import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { call } from '../../client/testing/index.js';
import { builtFile } from '../../activities/built-file.js';
import { agent, latch, until } from '../support/agent.js';

const [ENTER, DOWN, CTRL_C] = ['\r', '\x1b[B', '\x03'];

/** Runs the CLI on a real terminal, which util-linux's `script` provides. */
function inTerminal(a) {
  const command = `stty cols 120 rows 40; exec "$NODE" "$CLI" run go --session-id ${a.id}`;
  const env = { ...a.env, NODE: process.execPath, CLI: builtFile('client/cli/main.js'), NO_COLOR: '1' };
  const child = spawn('script', ['-qec', command, '/dev/null'], { env, cwd: a.cwd });
  onTestFinished(() => void child.kill());
  let screen = '';
  let read = 0;
  child.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  return {
    type: (keys) => child.stdin.write(keys),
    async see(text) {
      await until(() => screen.includes(text, read));
      read = screen.indexOf(text, read) + text.length;
    },
    ended: once(child, 'close').then(([code]) => ({ code, screen })),
  };
}

const onLinux = test.runIf(process.platform === 'linux');

onLinux(
  'a person is asked in place, with the diff or the command, and the answer is shown once',
  async () => {
    const calls = [
      { name: 'Write', input: { file_path: 'a.txt', content: 'new text\n' } },
      { name: 'Bash', input: { command: 'touch b.txt' } },
    ];
    const a = await agent([{ calls }, 'All finished.']);
    const terminal = inTerminal(a);
    await terminal.see('│ +new text');
    await terminal.see('Leave it in the inbox');
    terminal.type(ENTER);
    await terminal.see('│ touch b.txt');
    await terminal.see('Leave it in the inbox');
    terminal.type(DOWN + DOWN + ENTER);
    await terminal.see('instead?');
    terminal.type(`not now${ENTER}`);
    const { code, screen } = await terminal.ended;
    expect([code, a.file('a.txt'), a.file('b.txt')]).toEqual([0, 'new text\n', undefined]);
    expect(a.results()[1]).toEqual({ isError: true, text: 'The user denied this call. They said: not now' });
    expect(screen.match(/All finished\./g)).toHaveLength(1);
  },
);

onLinux('an Enter pressed earlier approves nothing, and Ctrl-C at the question interrupts', async () => {
  const typed = latch();
  const a = await agent([
    { blocks: ['Working.', { wait: typed.opened }, { name: 'Bash', input: { command: 'touch x' } }] },
  ]);
  const terminal = inTerminal(a);
  await terminal.see('Working.');
  terminal.type(`early${ENTER}`);
  await terminal.see('early');
  typed.open();
  await terminal.see('Leave it in the inbox');
  terminal.type(CTRL_C);
  const { code, screen } = await terminal.ended;
  expect([code, a.file('x')]).toEqual([130, undefined]);
  expect(screen).toContain('aborted_tools');
});

onLinux('a question that is answered elsewhere goes away', async () => {
  const a = await agent([call('Bash', { command: 'touch x' }), 'Done.']);
  const terminal = inTerminal(a);
  await terminal.see('Leave it in the inbox');
  await a.answer((await a.waiting())[0].id, { decision: 'allow' });
  expect([(await terminal.ended).code, a.file('x')]).toEqual([0, '']);
});
