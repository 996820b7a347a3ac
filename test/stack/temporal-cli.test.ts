import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ensureTemporalCli } from '../../worker/stack/temporal-cli.js';
import { scratchFolder } from '../support/tool-context.js';

function program(folder, name, script) {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}\n`, { mode: 0o755 });
}

/** An empty PATH and cache, and a download site on loopback. */
async function machine(damage = (archive) => archive) {
  const root = scratchFolder();
  program(join(root, 'release'), 'temporal', 'echo downloaded');
  const archive = execFileSync('tar', ['-czf', '-', '-C', join(root, 'release'), 'temporal']);
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    if (request.url === '/cli.tar.gz') response.end(damage(archive));
    else response.end(JSON.stringify({ archiveUrl: `${site}/cli.tar.gz`, fileToExtract: 'temporal' }));
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const site = `http://127.0.0.1:${server.address().port}`;
  const env = {
    PATH: join(root, 'bin'),
    QUERYLOOP_CACHE_DIR: join(root, 'my cache'),
    QUERYLOOP_DOWNLOAD_URL: site,
  };
  return { root, env, requests, cached: join(env.QUERYLOOP_CACHE_DIR, 'temporal-1.7.0') };
}

const outputOf = (cli) => execFileSync(cli, { encoding: 'utf8' }).trim();

test('racing commands download the CLI once, and one on PATH outranks the cached one', async () => {
  const { env, requests, cached } = await machine();
  const progress = [];
  const paths = await Promise.all([1, 2].map(() => ensureTemporalCli(env, (line) => progress.push(line))));
  expect(paths.map(outputOf)).toEqual(['downloaded', 'downloaded']);
  expect(requests).toEqual([
    expect.stringMatching(/^\/cli\/v1\.7\.0\?arch=(amd|arm)64&platform=(linux|darwin)&format=tar\.gz$/),
    '/cli.tar.gz',
  ]);
  expect(progress.join()).toContain('Installing the Temporal CLI 1.7.0');
  expect(readdirSync(cached)).toEqual(['lock', 'temporal']);

  program(env.PATH, 'temporal', 'echo own');
  expect(outputOf(await ensureTemporalCli(env))).toBe('own');
});

test('conda-forge, and no other channel, is tried before the download', async () => {
  const { root, env, requests } = await machine();
  program(join(root, 'package'), 'temporal', 'echo conda');
  program(env.PATH, 'mamba', `echo "$@" > '${root}/args'; mkdir "$5"; cp -R '${root}/package' "$5/bin"`);
  expect(outputOf(await ensureTemporalCli(env))).toBe('conda');
  expect(readFileSync(join(root, 'args'), 'utf8')).toMatch(
    / -c conda-forge --override-channels temporalio-cli=1\.7\.0\n$/,
  );
  expect(requests).toEqual([]);
});

test('when every source fails, each cause is given with the way out, and nothing is cached', async () => {
  const { env, cached } = await machine((archive) => archive.subarray(0, 40));
  program(env.PATH, 'conda', 'echo "no such package" >&2; exit 1');
  await expect(ensureTemporalCli(env)).rejects.toThrow(
    /conda-forge: .*no such package\n- http:\/\/127.*tar.*\n.*brew install temporal/,
  );
  expect(readdirSync(cached)).toEqual(['lock']);
});
