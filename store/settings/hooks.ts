import { doubtAbout, parseRule } from '../../protocol/rule.js';
import { type HookEvent, type HookHandler, TOOL_EVENTS } from '../../protocol/settings.js';
import { type Place, checked, problemAt, validate } from './json.js';
import { type Condition, conditionsOf, doubtsAboutNames } from './matcher.js';
import { Hook, HookGroups } from './schema.js';
import type { Source } from './sources.js';

/** One event's hooks. Whatever would keep one from running is refused, or added to `notices`. */
export function hooksOf(event: HookEvent, groups: unknown, source: Source, notices: string[]): HookHandler[] {
  const tell = (text: string) => notices.push(`${source.name}: ${text}.`);
  return validate(HookGroups, groups, source.name, ['hooks', event]).flatMap(({ matcher, hooks }, group) => {
    const at = ['hooks', event, group];
    const conditions = readMatcher(event, matcher, source, [...at, 'matcher']);
    if (event === 'PreToolUse') {
      for (const doubt of conditions.flatMap((one) => doubtsAboutNames(one.matcher ?? '')))
        tell(`the ${event} matcher ${doubt}`);
    }
    return hooks.flatMap((entry, index) => {
      if (entry.type !== 'command' && entry.type !== 'http') {
        tell(`a ${event} hook of type ${entry.type} is not supported and will not run`);
        return [];
      }
      const hook = validate(Hook, entry, source.name, [...at, 'hooks', index]);
      if (hook.if) {
        const doubt = doubtAbout(checked(parseRule, hook.if, source, [...at, 'hooks', index, 'if']), 'deny');
        if (conditions.some((one) => one.if))
          throw problemAt(
            source.name,
            [...at, 'matcher'],
            'name only the tool here, since its hook has an "if"',
          );
        if (!TOOL_EVENTS.includes(event)) {
          tell(`"if" tests a tool call and ${event} has none, so that hook runs every time`);
          delete hook.if;
        } else if (doubt) tell(`the "if" ${hook.if} ${doubt}`);
      }
      return conditions.map((condition) => ({ event, ...condition, ...hook }));
    });
  });
}

function readMatcher(
  event: HookEvent,
  matcher: string | undefined,
  source: Source,
  place: Place,
): Condition[] {
  if (!matcher) return [{}];
  const conditions = TOOL_EVENTS.includes(event)
    ? checked(conditionsOf, matcher, source, place)
    : [{ matcher }];
  for (const { matcher: text = '*' } of conditions) if (text !== '*') checked(RegExp, text, source, place);
  return conditions;
}
