import { execFile } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { call, scriptedModel } from '../../client/testing/index.js';
import { root } from '../../scripts/prepare.js';
import { newStack } from '../support/stack.js';
import { scratchFolder } from '../support/tool-context.js';

const INSTALL_TIMEOUT_MS = 600_000;
const consumer = realpathSync(mkdtempSync(join(tmpdir(), 'queryloop consumer-')));
const run = async (command, args, options) =>
  (await promisify(execFile)(command, args, { cwd: consumer, ...options })).stdout;
let packed;

beforeAll(async () => {
  [packed] = JSON.parse(await run('npm', ['pack', '--json', root]));
  writeFileSync(join(consumer, 'package.json'), '{ "type": "module" }');
  await run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', `./${packed.filename}`]);
}, INSTALL_TIMEOUT_MS);
afterAll(() => rmSync(consumer, { recursive: true, force: true }));

test('the tarball holds the build and its papers, and nothing else', () => {
  const paths = packed.files.map(({ path }) => path);
  expect(
    paths.filter((path) => !/^(dist\/|docs\/|examples\/|[A-Z]+(\.md)?$|package\.json$)/.test(path)),
  ).toEqual([]);
  expect(paths).toEqual(expect.arrayContaining(['LICENSE', 'dist/workflow-bundle.js']));
});

test('the installed CLI starts its stack, searches, edits and runs a command', async () => {
  const model = await scriptedModel([
    call('Grep', { pattern: 'a - b' }),
    call('Read', { file_path: 'add.cjs' }),
    call('Edit', { file_path: 'add.cjs', old_string: 'a - b', new_string: 'a + b' }),
    call('Bash', { command: 'node add.cjs' }),
    ({ results }) => `It prints ${results[0].text.trim()}.`,
  ]);
  const stack = newStack();
  onTestFinished(() => Promise.all([model.close(), stack.remove()]));
  const cwd = scratchFolder({ 'add.cjs': 'console.log(((a, b) => a - b)(2, 3));\n' });
  const args = ['-p', 'Fix the sum', '--allowedTools', 'Edit', 'Bash'];
  const options = { cwd, env: { ...stack.env, ...model.env } };
  expect(await run(join(consumer, 'node_modules/.bin/queryloop'), args, options)).toBe('It prints 5.\n');
  expect(model.requests[1].body.messages.at(-1).content[0].content).toContain('add.cjs');
  expect(readFileSync(join(cwd, 'add.cjs'), 'utf8')).toContain('a + b');
});

const PROGRAM = `
import { QueryEngine, query } from 'queryloop';
import { scriptedModel } from 'queryloop/testing';
import { createWorker, tool } from 'queryloop/worker';
import { approval, queryLoop } from 'queryloop/workflows';

export async function checkedButNotRun(): Promise<string> {
  // @ts-expect-error
  query({ prompt: 'Go', options: { maxTurns: 'many' } });
  // @ts-expect-error
  await createWorker({ allowRoots: '/srv' });
  // @ts-expect-error
  await scriptedModel([], { port: 'any' });
  // @ts-expect-error
  await queryLoop({ prompt: 1 });
  for await (const message of query({ prompt: 'Go' })) if (message.type === 'result') return message.session_id;
  return (await queryLoop({ prompt: 'Go', cwd: '/srv' })).reason;
}

console.log([QueryEngine, query, scriptedModel, createWorker, tool, queryLoop, approval].map(({ name }) => name).join());
`;

test(
  'the four entry points import, with types that need no package of ours for development',
  { timeout: 180_000 },
  async () => {
    writeFileSync(join(consumer, 'main.ts'), PROGRAM);
    expect(existsSync(join(consumer, 'node_modules/@types/pg'))).toBe(false);
    const tsc = [
      join(root, 'node_modules/typescript/bin/tsc'),
      '--strict',
      '--module',
      'nodenext',
      '--types',
      'node',
    ];
    expect(await run(process.execPath, [...tsc, 'main.ts']).catch((error) => error.stdout)).toBe('');
    expect(await run(process.execPath, ['main.js'])).toBe(
      'QueryEngine,query,scriptedModel,createWorker,tool,queryLoop,approval\n',
    );
  },
);
