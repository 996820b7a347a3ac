import { HOOK_EVENTS } from '../../protocol/settings.js';
import { problemAt } from './json.js';
import { Permissions, type SettingsFile } from './schema.js';

const RESTRICTION = /^(deny|denied|ask|blocked|disallow(ed)?)_?(Tools)?$/i;

/** Unknown keys are ignored, but not those that are plainly a guard in the wrong place or case. */
export function refuseMisplacedGuards(file: SettingsFile, name: string): void {
  for (const key of Object.keys(file)) {
    const event = HOOK_EVENTS.find((known) => known.toLowerCase() === key.toLowerCase());
    if (event) throw problemAt(name, [key], `write {"hooks": {"${event}": […]}}`);
    if (key === 'disableBypassPermissionsMode') throw problemAt(name, [key], 'put it in "permissions"');
    const isMisspelt = /^(permission|hook)s?$/i.test(key) && key !== 'permissions' && key !== 'hooks';
    if (isMisspelt || RESTRICTION.test(key))
      throw problemAt(name, [key], 'write {"permissions": {"deny": […], "ask": […]}, "hooks": {…}}');
  }
  for (const key of Object.keys(file.permissions ?? {})) {
    if (RESTRICTION.test(key) && !(key in Permissions.shape))
      throw problemAt(name, ['permissions', key], 'the lists are named allow, ask and deny');
  }
}

/** Notices for the other keys that belong in `permissions`. */
export function misplacedKeys(file: SettingsFile, name: string): string[] {
  return Object.keys(file)
    .filter((key) => Object.hasOwn(Permissions.shape, key) || key === 'allowedTools')
    .map(
      (key) =>
        `${name}: ${key} has no effect at the top level. Put it in "permissions"${key === 'allowedTools' ? ', as "allow"' : ''}.`,
    );
}
