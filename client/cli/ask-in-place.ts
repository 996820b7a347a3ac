import { isCancel, multiselect, select, text } from '@clack/prompts';
import type { Request } from '../../protocol/requests.js';
import { oneLine } from '../../protocol/text.js';
import type { Reply } from '../inbox.js';
import { type Question, questionsOf } from './questions.js';

const MAX_OPTION_CHARS = 200;
const OWN_WORDS = -1;

/** The person pressed Ctrl-C, or the request was answered elsewhere. */
export class Cancelled extends Error {}

interface Prompting {
  output: NodeJS.WriteStream;
  signal: AbortSignal;
}

function given<T>(value: T): Exclude<T, symbol> {
  if (isCancel(value)) throw new Cancelled();
  return value as Exclude<T, symbol>;
}

async function askApproval({ always = [] }: Request, prompting: Prompting): Promise<Reply | undefined> {
  const options = [
    { value: 'allow', label: 'Yes' },
    ...(always.length > 0
      ? [
          {
            value: 'always',
            label: `Yes, and allow ${oneLine(always.join(', '), MAX_OPTION_CHARS)} for this session`,
          },
        ]
      : []),
    { value: 'deny', label: 'No' },
    { value: 'later', label: 'Leave it in the inbox' },
  ];
  const choice = given(await select({ message: 'Allow this?', options, ...prompting }));
  if (choice === 'later') return undefined;
  if (choice !== 'deny') return { decision: 'allow', always: choice === 'always' };
  return {
    decision: 'deny',
    message: given(await text({ message: 'What should it do instead? (optional)', ...prompting })),
  };
}

async function askQuestion(
  { question, options: offered, multiSelect }: Question,
  prompting: Prompting,
): Promise<string> {
  const message = oneLine(question, 2 * MAX_OPTION_CHARS);
  const options = [
    ...offered.map(({ label }, value) => ({ value, label: oneLine(label, MAX_OPTION_CHARS) })),
    { value: OWN_WORDS, label: 'Something else' },
  ];
  const picked = multiSelect
    ? given(await multiselect({ message, options, ...prompting }))
    : [given(await select({ message, options, ...prompting }))];
  const own = picked.includes(OWN_WORDS) ? [given(await text({ message: 'Your answer', ...prompting }))] : [];
  return [...picked.flatMap((index) => offered[index]?.label ?? []), ...own].join(', ');
}

async function askGate(prompting: Prompting): Promise<Reply | undefined> {
  const options = [
    { value: 'later', label: 'Leave it in the inbox' },
    { value: 'accept', label: 'Accept' },
    { value: 'veto', label: 'Veto' },
  ];
  const choice = given(await select({ message: 'Is the work done?', options, ...prompting }));
  if (choice === 'veto')
    return {
      decision: 'veto',
      reason: given(await text({ message: 'What must it deal with?', ...prompting })),
    };
  return choice === 'accept' ? { decision: 'accept' } : undefined;
}

/** Asks in the terminal. Undefined leaves the request for later. */
export async function askInPlace(request: Request, signal: AbortSignal): Promise<Reply | undefined> {
  // A pseudo-terminal that was given no size has none, and the menu would wrap after each character.
  process.stderr.columns ||= 80;
  process.stderr.rows ||= 24;
  const prompting = { output: process.stderr, signal };
  if (request.kind === 'approval') return askApproval(request, prompting);
  if (request.kind === 'stop_gate') return askGate(prompting);
  const answers: [string, string][] = [];
  for (const question of questionsOf(request))
    answers.push([question.question, await askQuestion(question, prompting)]);
  return { decision: 'allow', answers: Object.fromEntries(answers) };
}
