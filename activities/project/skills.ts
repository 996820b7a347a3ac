import { basename, join } from 'node:path';
import { z } from 'zod';
import { oneLine } from '../../protocol/text.js';
import { Finder, readText } from './files.js';
import { listOf, parseDocument, refuseGuards } from './front-matter.js';
import { type Where, configFolders } from './where.js';

const MAX_DESCRIPTION_CHARS = 1_536;
const MAX_LISTING_CHARS = 40_000;
const MAX_NAME_CHARS = 128;

export interface Skill {
  name: string;
  description: string;
  /** The real path of its `SKILL.md`. */
  path: string;
}

const Fields = z.object({
  name: z.coerce.string().trim().min(1).optional(),
  description: z.string().optional(),
  when_to_use: z.string().optional(),
  arguments: listOf(/[^\s,]+/g).default([]),
  'disable-model-invocation': z.union([z.boolean(), z.stringbool()]).default(false),
  'disallowed-tools': z.unknown().optional(),
  hooks: z.unknown().optional(),
});

/** Throws the reason if the file cannot be used. */
export async function readSkill(path: string): Promise<{ fields: z.infer<typeof Fields>; body: string }> {
  const skill = await parseDocument(readText(path), Fields);
  refuseGuards({ hooks: skill.fields.hooks, 'disallowed-tools': skill.fields['disallowed-tools'] });
  return skill;
}

/** The skills that the model may load. Of two with one name, the project's beats the user's. */
export async function discoverSkills(where: Where): Promise<{ skills: Skill[]; notices: string[] }> {
  const finder = new Finder(where);
  const skills = new Map<string, Skill>();
  for (const { path: config, boundary } of configFolders(where)) {
    for (const folder of finder.entries(join(config, 'skills'), boundary)) {
      await finder.open(join(folder, 'SKILL.md'), boundary, async (path) => {
        const { fields, body } = await readSkill(path);
        const name = oneLine(fields.name ?? basename(folder), MAX_NAME_CHARS);
        const summary = fields.description ?? body.split('\n', 1).join('').replace(/^#+/, '');
        const description = oneLine(`${summary} ${fields.when_to_use ?? ''}`, MAX_DESCRIPTION_CHARS);
        if (fields['disable-model-invocation']) skills.delete(name);
        else skills.set(name, { name, description, path });
      });
    }
  }
  return { skills: [...skills.values()], notices: finder.notices };
}

/** Descriptions are shortened evenly when together they would pass the listing's limit. */
export function renderSkills(skills: readonly Skill[]): string {
  if (skills.length === 0) return '';
  const total = skills.reduce((sum, { description }) => sum + description.length, 0);
  const maxChars = total > MAX_LISTING_CHARS ? Math.ceil(MAX_LISTING_CHARS / skills.length) : Infinity;
  return [
    'When one of these skills fits the task, load it with the Skill tool before you start:',
    ...skills.map(({ name, description }) => `- ${name}: ${oneLine(description, maxChars)}`),
  ].join('\n');
}
