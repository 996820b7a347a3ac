import { z } from 'zod';
import { changeTool } from './files/change-tool.js';
import { endingAt, keepEndings } from './files/line-endings.js';
import { byteString } from './files/plan.js';

const schema = z.object({ file_path: z.string().min(1), content: z.string() });

export const write = changeTool<z.infer<typeof schema>>({
  name: 'Write',
  description:
    'Creates a file, with any missing folders, or replaces all of its content. A file that exists must be Read ' +
    'first, and keeps its line endings. To change part of a file, use Edit.',
  schema,
  addedText: (input) => input.content,

  revise({ file_path, content }, text) {
    if (text === undefined) return { text: byteString(content), summary: `Created ${file_path}.` };
    const revised = keepEndings(byteString(content), text, endingAt(text, 0));
    const summary =
      revised === text
        ? `${file_path} already has this content, line endings aside.`
        : `Replaced the content of ${file_path}.`;
    return { text: revised, summary };
  },

  response: ({ content }, { isNew, ...facts }) => ({ type: isNew ? 'create' : 'update', content, ...facts }),
});
