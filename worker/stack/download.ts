import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { EnvHttpProxyAgent, type Response, fetch } from 'undici';
import { z } from 'zod';

const STALL_MS = 30_000;
const PROGRESS_STEP_BYTES = 10_000_000;

const Release = z.object({ archiveUrl: z.url() });

/** Fetches the CLI as Temporal's SDKs do: the site names the archive for a version and platform. */
export async function downloadCli(
  site: string,
  version: string,
  folder: string,
  onProgress?: (line: string) => void,
): Promise<string> {
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: STALL_MS, bodyTimeout: STALL_MS });
  const get = async (url: string) => {
    const response = await fetch(url, { dispatcher });
    if (!response.ok) throw new Error(`HTTP ${response.status} for ${url}`);
    return response;
  };
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  const query = new URLSearchParams({ arch, platform: process.platform, format: 'tar.gz' });
  const archive = join(folder, 'cli.tar.gz');
  try {
    const release = await get(`${site.replace(/\/+$/, '')}/cli/v${version}?${query.toString()}`);
    const { archiveUrl } = Release.parse(await release.json());
    await writeFile(archive, withProgress(await get(archiveUrl), onProgress));
  } finally {
    await dispatcher.destroy();
  }
  await promisify(execFile)('tar', ['-xzf', archive, '-C', folder, 'temporal']);
  return join(folder, 'temporal');
}

async function* withProgress({ body }: Response, onProgress?: (line: string) => void) {
  let bytes = 0;
  let next = PROGRESS_STEP_BYTES;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    yield chunk;
    bytes += chunk.length;
    if (bytes < next) continue;
    onProgress?.(`Downloaded ${Math.floor(bytes / 1e6)} MB…`);
    next += PROGRESS_STEP_BYTES;
  }
}
