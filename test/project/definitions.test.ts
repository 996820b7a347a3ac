import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { discoverAgents } from '../../activities/project/agents.js';
import { discoverSkills, renderSkills } from '../../activities/project/skills.js';
import { skillTool } from '../../activities/tools/skill.js';
import { project, savedOnWindows } from './scratch.js';

const agent = (name, more = '') => `---\nname: ${name}\ndescription: d\n${more}\n---\nprompt`;

test("agents are read as people write them, and the project's beats the user's", async () => {
  const { where } = project({
    'home/.claude/agents/r.md': agent('reviewer'),
    'home/.claude/agents/team/all.md': agent('all', 'tools: *\nmodel: inherit\ncolor: red\nhooks: {}'),
    'repo/.claude/agents/r.md': savedOnWindows(
      '---\nname: reviewer\ndescription: Use when: fixing #12. <example>\nContext: x\nuser: "hi"\n</example>\ntools: Read, Bash(git diff, git log) Grep\ndisallowedTools: [Write]\nmodel: haiku\nmaxTurns: 3\nisolation: worktree\n---\nReview.\nBriefly.',
    ),
  });
  const { agents, notices } = await discoverAgents(where);
  expect(notices).toEqual([expect.stringContaining('so Bash(git diff, git log) narrows nothing')]);
  expect(agents).toEqual([
    expect.objectContaining({ name: 'general-purpose' }),
    expect.objectContaining({ name: 'Explore', readOnly: true }),
    { name: 'all', description: 'd', prompt: 'prompt' },
    {
      name: 'reviewer',
      description: 'Use when: fixing #12. <example> Context: x user: "hi" </example>',
      prompt: 'Review.\nBriefly.',
      tools: ['Read', 'Bash(git diff, git log)', 'Grep'],
      disallowedTools: ['Write'],
      model: 'haiku',
      maxTurns: 3,
      isolation: 'worktree',
    },
  ]);
});

test('a malformed or guarded agent is named and costs only itself', async () => {
  const { where, short } = project({
    'home/.claude/agents/guarded.md': agent('guarded'),
    'repo/.claude/agents/a.md': agent('a', 'tools: [Read'),
    'repo/.claude/agents/b.md': '---\nname: b\n',
    'repo/.claude/agents/c.md': '---\nname: c\n---\n',
    'repo/.claude/agents/d.md': agent('guarded', 'hooks:\n  PreToolUse: [x]'),
    'repo/.claude/agents/e.md': agent('fine', 'skills: [x]'),
  });
  const { agents, notices } = short(await discoverAgents(where));
  expect(agents.map(({ name }) => name)).toEqual(['general-purpose', 'Explore', 'fine']);
  expect(notices).toEqual([
    expect.stringMatching(/^Skipped repo\/.claude\/agents\/a.md: its front matter is malformed/),
    'Skipped repo/.claude/agents/b.md: its front matter is malformed (no closing ---).',
    'Skipped repo/.claude/agents/c.md: its front matter is malformed (description: missing).',
    'Skipped repo/.claude/agents/d.md: "hooks" in front matter is not supported; move it to settings.json.',
    'Ignored in repo/.claude/agents/e.md, as not supported: skills.',
  ]);
});

test('a restriction that follows a description is never taken for more of it', async () => {
  const { where } = project({
    'repo/.claude/agents/a.md': agent('a', '"tools" : Read'),
    'repo/.claude/agents/b.md': agent('b', '  tools: Read'),
  });
  const { agents, notices } = await discoverAgents(where);
  expect(agents.slice(2)).toEqual([{ name: 'a', description: 'd', prompt: 'prompt', tools: ['Read'] }]);
  expect(notices).toEqual([expect.stringContaining('b.md: its front matter is malformed')]);
});

test('skills are listed by description, without those that are hidden, broken or outside', async () => {
  const { where, short } = project(
    {
      'home/.claude/skills/plain/SKILL.md': '# Plain heading\nbody',
      'repo/.claude/skills/dir/SKILL.md': savedOnWindows(
        '---\nname: ship\ndescription: >\n  Ships\n  it.\nwhen_to_use: Asked: "ship"\nargument-hint: [a] [b]\n---\nbody',
      ),
      'repo/.claude/skills/hidden/SKILL.md': '---\ndisable-model-invocation: true\n---\nbody',
      'repo/.claude/skills/broken/SKILL.md': '---\ndescription: "open\n---\nbody',
      'repo/.claude/skills/out': { link: 'elsewhere' },
      'elsewhere/SKILL.md': 'private',
    },
    'repo/app',
  );
  const { skills, notices } = short(await discoverSkills(where));
  expect(renderSkills(skills).split('\n').slice(1)).toEqual([
    '- plain: Plain heading',
    '- ship: Ships it. Asked: "ship"',
  ]);
  expect(notices).toEqual([
    expect.stringMatching(/broken\/SKILL.md: its front matter is malformed/),
    expect.stringMatching(/out\/SKILL.md: a project's file may not bring in one from outside/),
  ]);
});

async function skillWith(body) {
  const { where, top, short } = project({ 'repo/.claude/skills/s/SKILL.md': body, private: 'private' });
  const tool = skillTool((await discoverSkills(where)).skills);
  return { top, tool, run: async (input) => short(await tool.run(input, { sessionId: 'id' })) };
}
const HEAD = 'Skill s. Its relative paths start from repo/.claude/skills/s.\n\n';

test('arguments go into a skill literally', async () => {
  const { run, tool } = await skillWith(
    '---\narguments: [first]\n---\n$ARGUMENTS|$first|$1|$ARGUMENTS[2]|$9|$HOME|${CLAUDE_SKILL_DIR}|${CLAUDE_SESSION_ID}',
  );
  expect(await run({ skill: '/s', args: '$& "a b" $1' })).toEqual({
    content: `${HEAD}$& "a b" $1|$&|a b|$1|$9|$HOME|repo/.claude/skills/s|id`,
  });
  expect(tool.access({ skill: '/s' })).toEqual({ type: 'named', name: 's' });
});

test('inline commands are left for Bash, and unused arguments are appended', async () => {
  const { run } = await skillWith('Status: !`echo hi`');
  expect((await run({ skill: 's', args: 'now' })).content).toBe(
    `${HEAD}The commands marked with ! below have not been run. Run them with Bash where you need their output.\n\nStatus: !\`echo hi\`\n\nArguments: now`,
  );
});

test('an unknown skill, or one swapped for a link, is an error', async () => {
  const { run, top } = await skillWith('body');
  expect(await run({ skill: 'x' })).toEqual({
    content: 'There is no skill named x. Skills on offer: s.',
    isError: true,
  });
  const path = join(top, 'repo/.claude/skills/s/SKILL.md');
  rmSync(path);
  symlinkSync(join(top, 'private'), path);
  expect(await run({ skill: 's' })).toEqual({
    content: expect.stringContaining('become a link'),
    isError: true,
  });
});
