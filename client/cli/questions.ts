import type { Request } from '../../protocol/requests.js';
import { UsageError } from '../../protocol/user-error.js';

export interface Question {
  question: string;
  options: { label: string; description?: string }[];
  multiSelect?: boolean;
}

/** The worker validated the input before it asked. */
export function questionsOf(request: Request): Question[] {
  return (request.tool_input?.questions ?? []) as Question[];
}

/** Numbers stand for options, unless an option is itself so named. */
function chosen({ options }: Question, given: string): string {
  if (!/^\d+(,\s*\d+)*$/.test(given) || options.some((option) => option.label === given)) return given;
  const labels = given.split(',').map((number) => options[Number(number) - 1]?.label);
  return labels.includes(undefined) ? given : labels.join(', ');
}

export function answersFrom(request: Request, words: string[]): Record<string, string> {
  const questions = questionsOf(request);
  const given = questions.length === 1 ? [words.join(' ')] : words;
  if (given.length !== questions.length) {
    throw new UsageError(
      `The request has ${questions.length} questions. Give one answer for each, in order, and quote those of several words.`,
    );
  }
  return Object.fromEntries(
    questions.map((question, index) => [question.question, chosen(question, given[index] ?? '')]),
  );
}
