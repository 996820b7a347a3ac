import { expect, test } from 'vitest';
import { bash, policyIn, scratchFolders, verdict } from './scratch.js';

const top = scratchFolders()({ 'ws/a': '' });

async function verdictOn(command) {
  const policy = await policyIn(top, { allow: ['Bash(psql *)'] });
  return verdict(policy, bash(policy, command));
}

test.each([
  'cat <<< $TOKEN',
  'cat <<EOF\n${TOKEN}\nEOF',
  '{ cat; } <<< "$TOKEN"',
  'while true; do cat; done <<EOF\n$TOKEN\nEOF',
  'x=$TOKEN; echo $x',
  'x=${y:-$TOKEN}; echo $x',
  'LC_ALL=$TOKEN ls',
  'for x in $TOKEN; do echo $x; done',
  'case $TOKEN in a*) echo a;; esac',
  '[[ $TOKEN == a* ]] && echo a',
  'echo {$TOKEN,}',
  'echo [$TOKEN]',
  'echo $"$TOKEN"',
  'echo ${x/a/$TOKEN}',
  'echo $CI\\\n_JOB_TOKEN',
  'psql "$(cat <<< $TOKEN)"',
])('a variable that may be secret is not printed unasked: %j', async (command) => {
  expect(await verdictOn(command)).toBe('ask');
});

test.each([
  "cat <<'EOF'\n$TOKEN\nEOF",
  "cat <<< '$TOKEN'",
  'x=$HOME; cat <<< "$x $PWD $?"',
  'for name in a.ts; do base=${name%.ts}; echo $base; done',
  'psql db <<EOF\n$TOKEN\nEOF',
  'url=$TOKEN psql db',
  'ls | wc -l; code=${PIPESTATUS[0]}',
])('text, harmless variables and allowed commands still run: %j', async (command) => {
  expect(await verdictOn(command)).toBe('allow');
});
