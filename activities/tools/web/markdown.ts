import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';

const MAX_HEAP_MB = 512;

/** Source text, because a thread cannot load TypeScript and this module runs both compiled and not. */
const CONVERTER = String.raw`
  const { parentPort, workerData: { library, html, base } } = require('node:worker_threads');
  const Turndown = require(library);
  const link = (text, target) =>
    target && URL.canParse(target, base) && !/^\s*(data:|javascript:|#)/i.test(target)
      ? '[' + text + '](' + new URL(target, base).href + ')'
      : text;
  const rule = (filter, replacement) => service.addRule(String(filter), { filter, replacement });
  const service = new Turndown({ headingStyle: 'atx', codeBlockStyle: 'fenced', bulletListMarker: '-' });
  service.remove(['script', 'style', 'noscript', 'template', 'svg', 'iframe']);
  rule('a', (text, node) => text.trim() && link(text.trim(), node.getAttribute('href')));
  rule('img', (_, node) => (node.getAttribute('alt') ? link(node.getAttribute('alt'), node.getAttribute('src')) : ''));
  rule('title', (text) => text + '\n\n');
  rule(['td', 'th'], (text) => ' ' + text.trim().replace(/\n+/g, ' ') + ' |');
  rule('tr', (cells) => '\n|' + cells + '\n');
  parentPort.postMessage(service.turndown(html));
`;

/** Converts on a thread that `signal` ends: a large page takes seconds, and would stall every other session. */
export async function toMarkdown(html: string, base: URL, signal: AbortSignal): Promise<string> {
  const worker = new Worker(CONVERTER, {
    eval: true,
    execArgv: [],
    workerData: { library: createRequire(import.meta.url).resolve('turndown'), html, base: base.href },
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  try {
    const [markdown] = await once(worker, 'message', { signal });
    return String(markdown);
  } finally {
    await worker.terminate();
  }
}
