import { access, chmod, constants, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import envPaths from 'env-paths';
import type { Environment } from '../protocol/options.js';
import { UserError, messageOf } from '../protocol/user-error.js';

/** The folder that holds all state. */
export function homeOf(env: Environment): string {
  return resolve(env.QUERYLOOP_HOME || envPaths('queryloop', { suffix: '' }).data);
}

/** Makes the home if need be, and closes it to everyone but its owner: it holds keys and transcripts. */
export async function prepareHome(home: string): Promise<void> {
  try {
    await mkdir(home, { recursive: true, mode: 0o700 });
    await access(home, constants.W_OK);
    await chmod(home, 0o700);
  } catch (error) {
    throw new UserError(
      `Cannot keep state in ${home} (${messageOf(error)}). Set QUERYLOOP_HOME to a folder of your own that you can write to.`,
    );
  }
}

export function sessionDirOf(home: string, rootId: string): string {
  return join(home, 'sessions', rootId);
}

/** Saved tool outputs: the only part of the home that the model may read unasked. */
export function outputsDirOf(sessionDir: string): string {
  return join(sessionDir, 'outputs');
}
