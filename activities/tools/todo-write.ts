import { z } from 'zod';
import type { Todo } from '../../protocol/content.js';
import type { Tool } from './tool.js';

const MAX_TODOS = 100;
const MAX_TODO_CHARS = 1000;

const text = z.string().min(1).max(MAX_TODO_CHARS);
const todo = z.object({
  content: text.describe('Such as "Run the tests"'),
  status: z.enum(['pending', 'in_progress', 'completed']),
  activeForm: text.describe('Such as "Running the tests"'),
});

function progress(todos: Todo[]): string {
  return `${todos.filter(({ status }) => status === 'completed').length} of ${todos.length} done`;
}

export const todoWrite: Tool<{ todos: Todo[] }> = {
  name: 'TodoWrite',
  description:
    'Replaces your task list, which the user sees. Use it for work of three or more steps. Send the whole list each ' +
    'time, keep one task in_progress, and mark a task completed as soon as it really is.',
  schema: z.object({ todos: z.array(todo).max(MAX_TODOS) }),
  pace: 'quick',
  afterCrash: 'rerun',
  isConcurrencySafe: () => true,
  access: () => ({ type: 'none' }),
  label: ({ todos }) => todos.find(({ status }) => status === 'in_progress')?.activeForm ?? progress(todos),
  run: async ({ todos }) => ({
    content: `Task list saved: ${progress(todos)}.`,
    effects: { todos },
    response: { newTodos: todos },
  }),
};
