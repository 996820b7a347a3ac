import type { TurnOptions } from '../protocol/options.js';
import type { TrustRequest } from '../protocol/settings.js';
import { grantTrust, trustOf } from '../store/grants.js';
import type { Link } from './link.js';

/** What the project asks for, and whether that is trusted. Undefined if it asks for nothing. */
export async function trustNeeded(link: Link, options: TurnOptions & { cwd: string }) {
  const { loadSettings } = await import('../store/settings/index.js');
  const { trust: request } = await loadSettings(options, link.env);
  return request && { request, state: await trustOf(link.store.db, request) };
}

export function trust({ store }: Link, request: TrustRequest): Promise<void> {
  return store.write((tx) => grantTrust(tx, request));
}
