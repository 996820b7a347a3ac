import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/prepare.js';
import { scratchFolder } from '../support/tool-context.js';

const FORBIDDEN = {
  protocol: ['node:fs', '@temporalio/workflow', '../store/index.js', '../client/index.js'],
  workflows: [
    'node:fs',
    '@temporalio/client',
    '../store/index.js',
    '../activities/index.js',
    '../worker/launch.js',
  ],
  'workflows/decide': ['node:fs', '../../store/index.js', '../../activities/index.js'],
  store: ['../workflows/index.js', '../activities/index.js', '../worker/launch.js', '../client/index.js'],
  'activities/tools': ['../../workflows/index.js', '../../worker/launch.js', '../../client/index.js'],
  worker: ['../client/index.js'],
  'client/cli': ['../../workflows/index.js', '../../activities/index.js', '../../worker/open-worker.js'],
};
const ALLOWED = {
  protocol: ['zod', './text.js'],
  workflows: ['@temporalio/workflow', '../protocol/text.js', './decide/next.js'],
  store: ['kysely', '../protocol/text.js'],
  'activities/tools': ['@temporalio/client', '../../store/index.js'],
  worker: ['@temporalio/client', '../activities/index.js'],
  'client/cli': ['../../store/index.js', '../../worker/launch.js'],
};

/** A file for each import, in each form that it can take. */
function planted(imports, label) {
  const forms = (from) => [
    `import { x } from '${from}';\nx();`,
    `export * from '${from}';`,
    `await import('${from}');`,
  ];
  return Object.entries(imports).flatMap(([folder, sources]) =>
    sources.flatMap(forms).map((code, index) => [`${folder}/${label}-${index}.ts`, code]),
  );
}

test('the linter reports every import against the layers, and no other', () => {
  const faults = planted(FORBIDDEN, 'fault');
  const files = Object.fromEntries([
    ...faults,
    ...planted(ALLOWED, 'fine'),
    ['workflows/types.ts', "import type { X } from '../activities/index.js';\nexport type Y = X;"],
    ['.oxlintrc.json', readFileSync(join(root, '.oxlintrc.json'))],
  ]);
  const options = { cwd: scratchFolder(files), encoding: 'utf8' };
  const { stdout } = spawnSync(join(root, 'node_modules/.bin/oxlint'), ['--format', 'json'], options);
  const reported = JSON.parse(stdout).diagnostics.filter(({ code }) =>
    code.includes('no-restricted-imports'),
  );
  const described = (names: string[]) => [...new Set(names)].sort().map((name) => `${name}: ${files[name]}`);
  expect(described(reported.map(({ filename }) => filename))).toEqual(
    described(faults.map(([name]) => name)),
  );
});
