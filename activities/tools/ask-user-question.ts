import { z } from 'zod';
import type { Answer } from '../../protocol/requests.js';
import { type Tool, type ToolOutput, failure } from './tool.js';

const schema = z.object({
  questions: z
    .array(
      z.object({
        question: z.string().min(1),
        header: z.string().default('').describe('A tag of a word or two.'),
        options: z
          .array(z.object({ label: z.string(), description: z.string().default('') }))
          .min(2)
          .max(4),
        multiSelect: z.boolean().default(false),
      }),
    )
    .min(1)
    .max(4),
});
type Input = z.infer<typeof schema>;

/** It is answered through the inbox, so `run` is reached only when nobody was asked. */
export const askUserQuestion: Tool<Input> = {
  name: 'AskUserQuestion',
  description:
    'Asks the user up to four multiple-choice questions; they can also answer in their own words. The work stops until they answer, which may take hours, so ask only what you cannot find out or reasonably decide.',
  schema,
  pace: 'quick',
  afterCrash: 'rerun',
  isConcurrencySafe: () => true,
  access: () => ({ type: 'none' }),
  label: ({ questions }) => questions.map(({ question }) => question).join(' '),
  preview: async ({ questions }) =>
    questions
      .flatMap(({ question, options, multiSelect }) => [
        `${question}${multiSelect ? ' (any number)' : ''}`,
        ...options.map(
          ({ label, description }, index) => `  ${index + 1}. ${label}${description && `: ${description}`}`,
        ),
      ])
      .join('\n'),
  run: async () =>
    failure('Nobody can be asked in this session. Decide for yourself, and say what you assumed.'),
};

export function answered({ answers = {}, message }: Pick<Answer, 'answers' | 'message'>): ToolOutput {
  const lines = [
    ...Object.entries(answers).map(([question, answer]) => `${question}\n→ ${answer}`),
    ...(message ? [message] : []),
  ];
  if (lines.length === 0)
    return { content: 'The user saw the questions and gave no answer. Decide for yourself.' };
  return { content: `The user answered:\n${lines.join('\n')}`, response: { answers } };
}
