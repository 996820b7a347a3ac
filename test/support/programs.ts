import { delimiter } from 'node:path';
import { NEEDS, cachedFolders, whyNot } from '../../scripts/test-programs.js';

// The product looks for bubblewrap and socat on PATH.
process.env.PATH = [process.env.PATH, ...cachedFolders()].join(delimiter);

/**
 * Each says whether to skip a test, and why:
 * `test('…', ({ skip }) => { skip(...noPostgres()); … })`, or the same in `beforeEach`.
 */
export const noPostgres = () => verdict(NEEDS.postgres);
export const noSandbox = () => verdict(NEEDS.sandbox);

function verdict(need): [boolean, string] {
  const reason = whyNot(need);
  return [reason !== undefined, reason];
}
