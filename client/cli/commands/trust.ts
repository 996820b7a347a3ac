import type { TurnOptions } from '../../../protocol/options.js';
import type { TrustRequest } from '../../../protocol/settings.js';
import { UserError } from '../../../protocol/user-error.js';
import { revokeTrust } from '../../../store/grants.js';
import { type Link, openLink } from '../../link.js';
import { realFolder } from '../../options.js';
import { trust, trustNeeded } from '../../trust.js';
import { say } from '../terminal.js';

function list({ items }: TrustRequest): void {
  for (const item of items) say(`  ${item.replaceAll('\n', '\n  │ ')}`);
}

export async function trustProject({ cwd = '.', revoke }: { cwd?: string; revoke?: boolean }): Promise<void> {
  const link = await openLink();
  const folder = await realFolder(cwd);
  const { request } = (await trustNeeded(link, { cwd: folder })) ?? {};
  if (revoke) {
    await link.store.write((tx) => revokeTrust(tx, request?.project ?? folder));
    return say(`${request?.project ?? folder} is not trusted.`);
  }
  if (!request) return say(`${folder} asks for nothing that needs trust.`);
  await trust(link, request);
  say(`Trusted in ${request.project}, until any of it changes:`);
  list(request);
}

/** Asks the person at the terminal, if the project needs their trust. */
export async function offerTrust(link: Link, options: TurnOptions & { cwd: string }): Promise<void> {
  const needed = await trustNeeded(link, options);
  if (!needed || needed.state === 'trusted') return;
  say(
    `The configuration of ${needed.request.project} ${needed.state === 'changed' ? 'has changed, and now asks' : 'asks'} for:`,
  );
  list(needed.request);
  const { confirm } = await import('@clack/prompts');
  if ((await confirm({ message: 'Trust it?', initialValue: false, output: process.stderr })) !== true) {
    throw new UserError(
      'The project is not trusted, so nothing has run. To run without its configuration, pass --setting-sources user.',
    );
  }
  await trust(link, needed.request);
}
