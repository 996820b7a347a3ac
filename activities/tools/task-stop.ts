import { z } from 'zod';
import { oneLine } from '../../protocol/text.js';
import { stopTask } from '../jobs/tasks.js';
import { type Tool, failure } from './tool.js';

const MAX_LABEL_CHARS = 80;

const schema = z.object({ task_id: z.string() });

export const taskStop: Tool<z.infer<typeof schema>> = {
  name: 'TaskStop',
  description:
    'Ends a background command, given the task id that Bash returned, and shows the end of its output.',
  schema,
  pace: 'slow',
  afterCrash: 'rerun',
  isConcurrencySafe: () => false,
  access: () => ({ type: 'none' }),
  label: ({ task_id }) => oneLine(task_id, MAX_LABEL_CHARS),

  async run({ task_id }, { tasks, sessionDir }) {
    const command = tasks.get(task_id);
    if (command === undefined) {
      const running = [...tasks].map(([id, label]) => `${id} (${label})`).join(', ') || 'none';
      return failure(`No background command has that id. Running now: ${running}.`);
    }
    const message = await stopTask(sessionDir, task_id);
    return { content: message, effects: { taskEnded: task_id }, response: { message, task_id, command } };
  },
};
