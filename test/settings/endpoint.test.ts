import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { modelEnvOf } from '../../activities/model/environment.js';
import { bash, byPrompt, delegate, serve, steps } from '../people/support.js';
import { agent, runCli } from '../support/agent.js';

function writeSettings(folder, env) {
  mkdirSync(join(folder, '.claude'));
  writeFileSync(join(folder, '.claude/settings.json'), JSON.stringify({ env }));
}

test("the user's settings choose the server, key and model, and no command sees the key", async () => {
  const a = await agent(byPrompt({ go: steps(delegate('help'), bash('env')), help: () => 'Helped.' }));
  const { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY, ...env } = a.env;
  writeSettings(env.HOME, { ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY, ANTHROPIC_MODEL: 'claude-haiku-4-5' });
  // With no key in the environment, a run that ignored the settings would fail before it reached any server.
  const { code } = await runCli(['-p', 'go', '--allowedTools', 'Bash'], { env, cwd: a.cwd });
  expect([code, a.model.requests.map(({ body }) => body.model)]).toEqual([
    0,
    Array(4).fill('claude-haiku-4-5'),
  ]);
  expect(a.results()[0].text).toContain('ANTHROPIC_MODEL=');
  expect(a.results()[0].text).not.toContain(ANTHROPIC_API_KEY);
});

test('a project that names a server needs trust, and the request hides its token', async () => {
  const other = await serve();
  const a = await agent([]);
  writeSettings(a.cwd, { ANTHROPIC_BASE_URL: other.url, ANTHROPIC_AUTH_TOKEN: 'project-token' });
  const { result } = await a.run('go');
  expect(result.errors[0].split('\n').slice(1, 3)).toEqual([
    `  .claude/settings.json: set ANTHROPIC_BASE_URL="${other.url}", which gets your key and conversation`,
    '  .claude/settings.json: set ANTHROPIC_AUTH_TOKEN=[hidden]',
  ]);
  expect([other.seen, a.model.requests]).toEqual([[], []]);
});

test.each([
  [
    { API_KEY: 'own' },
    { BASE_URL: 'gateway', AUTH_TOKEN: 'set' },
    { BASE_URL: 'gateway', AUTH_TOKEN: 'set' },
  ],
  [{ API_KEY: 'own' }, { BASE_URL: 'gateway' }, { BASE_URL: 'gateway', API_KEY: 'own' }],
  [{ BASE_URL: 'mock' }, { BASE_URL: 'gateway', AUTH_TOKEN: 'set' }, { BASE_URL: 'mock' }],
  [{ BASE_URL: 'mock' }, { API_KEY: 'set' }, { BASE_URL: 'mock', API_KEY: 'set' }],
  [
    { AUTH_TOKEN: 'own', MODEL: 'own' },
    { API_KEY: 'set', MODEL: 'set' },
    { AUTH_TOKEN: 'own', MODEL: 'own' },
  ],
  [{ API_KEY: '' }, { API_KEY: 'set' }, { API_KEY: 'set' }],
])('the environment %j with the settings %j gives %j', (...sources) => {
  const [given, settings, expected] = sources.map((source) =>
    Object.fromEntries(Object.entries(source).map(([name, value]) => [`ANTHROPIC_${name}`, value])),
  );
  expect(modelEnvOf(given, settings)).toEqual(expected);
});
