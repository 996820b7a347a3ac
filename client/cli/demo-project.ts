import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Reply, Script } from '../testing/index.js';

export const TEST_COMMAND = 'node test.js';
/** The test appends a line here at each start, which is how the demo counts its runs. */
export const RUN_LOG = 'runs.log';
const WORD_DELAY_MS = 25;

const FILES = {
  'median.js': `exports.median = (numbers) => {
  const sorted = [...numbers].sort();
  return sorted[Math.floor(sorted.length / 2)];
};
`,
  'test.js': `const { median } = require('./median.js');

require('node:fs').appendFileSync('${RUN_LOG}', 'started\\n');
const found = median([100, 9, 20]);
if (found !== 20) {
  console.log(\`FAIL: the median of 100, 9 and 20 is 20, not \${found}\`);
  process.exit(1);
}
setTimeout(() => console.log('PASS, after a slow check'), 2000);
`,
  'package.json': '{ "type": "commonjs" }\n',
};

export async function writeProject(folder: string): Promise<void> {
  await mkdir(folder);
  await Promise.all(Object.entries(FILES).map(([name, text]) => writeFile(join(folder, name), text)));
}

function reply(text: string, call?: { name: string; input: Record<string, unknown> }): Reply {
  const chunks = text.split(/(?<= )/).flatMap((word) => [word, { wait: WORD_DELAY_MS }]);
  return { blocks: [{ chunks }, ...(call ? [call] : [])] };
}

const RUN_TEST = { name: 'Bash', input: { command: TEST_COMMAND } };
const FIX = { file_path: 'median.js', old_string: '.sort()', new_string: '.sort((a, b) => a - b)' };

/** The replies are fixed, but the last ones depend on what the real tools returned. */
export const script: Script = ({ step, results: [last] }) => {
  if (step === 0) return reply('I will run the test to see how it fails.', RUN_TEST);
  if (step === 1)
    return reply('It gets the wrong median. Let me read the code.', {
      name: 'Read',
      input: { file_path: 'median.js' },
    });
  if (step === 2)
    return reply('Without a comparator, sort() orders numbers as text.', { name: 'Edit', input: FIX });
  if (last?.isError) return reply(`The bug is not fixed. ${last.text}`);
  if (step === 3) return reply('Now the test again.', RUN_TEST);
  return reply(`Fixed: median.js now sorts by value. The test says "${last?.text.trim()}".`);
};
