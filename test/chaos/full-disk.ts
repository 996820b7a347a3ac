// Runs in a mount namespace of its own, where the folder that it is given is a small tmpfs.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { trial } from './trials.js';

const FULL_MS = 3_000;
const [disk, ...boundaries] = process.argv.slice(2);
const filler = join(disk, 'filler');
const struck = [];
let freeing;

function fill() {
  const block = Buffer.alloc(1024 * 1024);
  try {
    for (;;) writeFileSync(filler, block, { flag: 'a' });
  } catch (error) {
    if (error.code !== 'ENOSPC') throw error;
  }
}

const run = await trial(
  (boundary) => {
    if (!boundaries.includes(boundary)) return;
    fill();
    struck.push(boundary);
    clearTimeout(freeing);
    freeing = setTimeout(() => rmSync(filler, { force: true }), FULL_MS);
  },
  { QUERYLOOP_HOME: join(disk, 'home') },
);
console.log(JSON.stringify({ ...run, struck }));
