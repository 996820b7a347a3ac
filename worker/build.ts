import { readFileSync } from 'node:fs';
import { builtFile } from '../activities/built-file.js';

/** Names the code now on disk, which a rebuild or an upgrade changes under a running process. */
export function buildId(): string {
  return readFileSync(builtFile('build-id'), 'utf8');
}

export const WORKFLOW_BUNDLE = builtFile('workflow-bundle.js');
