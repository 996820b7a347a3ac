import { expect, test } from 'vitest';
import { z } from 'zod';
import { edit } from '../../activities/tools/edit.js';
import { glob } from '../../activities/tools/glob.js';
import { grep } from '../../activities/tools/grep.js';
import { read } from '../../activities/tools/read.js';
import { todoWrite } from '../../activities/tools/todo-write.js';
import { webFetch } from '../../activities/tools/web-fetch.js';
import { write } from '../../activities/tools/write.js';

test('the seven specs together stay under 7 KB', () => {
  const specs = [read, write, edit, glob, grep, todoWrite, webFetch].map(({ name, description, schema }) => ({
    name,
    description,
    input_schema: z.toJSONSchema(schema),
  }));
  expect(JSON.stringify(specs).length).toBeLessThan(7000);
});

test('TodoWrite reports the list as its effect', async () => {
  const todos = [
    { content: 'Fix', status: 'completed', activeForm: 'Fixing' },
    { content: 'Test', status: 'in_progress', activeForm: 'Testing' },
  ];
  expect(todoWrite.label({ todos })).toBe('Testing');
  expect(await todoWrite.run({ todos })).toEqual({
    content: 'Task list saved: 1 of 2 done.',
    effects: { todos },
    response: { newTodos: todos },
  });
});
