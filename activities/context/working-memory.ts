import type { Effects } from '../../protocol/content.js';
import type { Carried, Item } from '../../protocol/log.js';

/** What the tools know of the conversation so far. */
export interface WorkingMemory extends Omit<Carried, 'tasks'> {
  files: Map<string, string>;
  tasks: Map<string, string>;
  instructions: Set<string>;
}

function apply(memory: WorkingMemory, effects: Effects): void {
  if (effects.file) memory.files.set(effects.file.path, effects.file.version);
  if (effects.cwd !== undefined) memory.cwd = effects.cwd;
  if (effects.todos) memory.todos = effects.todos;
  if (effects.taskStarted) memory.tasks.set(effects.taskStarted.id, effects.taskStarted.label);
  if (effects.taskEnded !== undefined) memory.tasks.delete(effects.taskEnded);
  for (const path of effects.instructions ?? []) memory.instructions.add(path);
}

export function workingMemoryOf(items: readonly Item[]): WorkingMemory {
  const memory: WorkingMemory = { todos: [], files: new Map(), tasks: new Map(), instructions: new Set() };
  for (const item of items) {
    if (item.kind === 'assistant') continue;
    if (item.kind === 'user' && item.carried) {
      Object.assign(memory, item.carried, { tasks: new Map(Object.entries(item.carried.tasks)) });
    }
    for (const effects of item.effects ?? []) apply(memory, effects);
  }
  return memory;
}
