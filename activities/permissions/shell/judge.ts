import { oneLine } from '../../../protocol/text.js';
import { type Finding, doubtsOn, restrictionsOn } from '../finding.js';
import { ancestorsOf, pathFrom, realPath, statOf } from '../paths.js';
import { type CompiledRule, type Rules, coversTool } from '../rules.js';
import { exactRule, isExactly, matchesCommand, mayMatchCommand } from './command-pattern.js';
import { UNKNOWN } from './expand.js';
import { judgeUse } from './file-uses.js';
import { gitFolder, gitRunsCode } from './git.js';
import { selfApprovalIn } from './programs.js';
import { type Step, readCommandLine } from './steps.js';
import { disguisesOf } from './wrappers.js';

const MAX_LABEL_CHARS = 120;

export async function judgeCommandLine(rules: Rules, line: string, cwd: string): Promise<Finding[]> {
  const { steps, unclear } = readCommandLine(line, cwd, rules.policy.userHome);
  const findings: Finding[][] = [];
  for (const step of steps) findings.push(await judgeStep(rules, step));
  for (const { cause, hidesCommands } of unclear) {
    const reason = `The command cannot be fully checked: ${cause}`;
    findings.push(
      doubtsOn(
        reason,
        rules,
        (rule) =>
          hidesCommands &&
          (patternOf(rule) !== undefined || (rule.files !== undefined && rule.subject !== undefined)),
      ),
      [
        { level: 'change', reason: `${reason}.` },
        { level: 'unlisted', reason: `${reason}.` },
      ],
    );
  }
  findings.push(
    restrictionsOn(labelOf(line), rules, (rule) =>
      test(rule, (pattern) => matchesCommand(pattern, line.trim())),
    ),
  );
  if (/\$\{?QUERYLOOP_HOME\b/.test(line))
    findings.push([{ level: 'guarded', reason: "The command names queryloop's state folder." }]);
  const isAdmitted = rules.allow.some(
    (rule) => coversTool(rule, 'Bash', 'allow') || test(rule, (pattern) => isExactly(pattern, line)),
  );
  return findings.flat().filter(({ level }) => !isAdmitted || level !== 'unlisted');
}

/** Whether the patterns admit each part of the line that would not run unasked. */
export async function coversCommandLine(
  rules: Rules,
  patterns: string[],
  line: string,
  cwd: string,
): Promise<boolean> {
  if (patterns.some((pattern) => isExactly(pattern, line))) return true;
  const { steps, unclear } = readCommandLine(line, cwd, rules.policy.userHome);
  if (unclear.length > 0) return false;
  for (const step of steps) {
    if (patterns.some((pattern) => admits(pattern, step))) continue;
    if ((await judgeStep(rules, step)).some(({ level }) => level !== 'change')) return false;
  }
  return true;
}

function patternOf(rule: CompiledRule): string | undefined {
  return rule.tool === 'Bash' ? rule.subject : undefined;
}

function test(rule: CompiledRule, holds: (pattern: string) => boolean): boolean {
  const pattern = patternOf(rule);
  return pattern !== undefined && holds(pattern);
}

function labelOf(text: string): string {
  return `\`${oneLine(text, MAX_LABEL_CHARS)}\``;
}

async function judgeStep(rules: Rules, step: Step): Promise<Finding[]> {
  const label = labelOf(step.text);
  const kind = startsInBareRepository(step) ? 'other' : step.kind;
  const isRedirection = step.forms.length === 0;
  const admitting = rules.allow.flatMap((rule) =>
    test(rule, (pattern) => admits(pattern, step)) ? (rule.subject ?? []) : [],
  );
  const isExact = admitting.some((pattern) => step.forms.some(({ text }) => isExactly(pattern, text)));
  const findings = restrictionsOnCommand(rules, step, label);
  for (const use of step.uses) {
    // A rule for a command admits the files that it is seen to name.
    const isCovered = step.isNested || isExact || (admitting.length > 0 && use.path !== UNKNOWN);
    for (const finding of await judgeUse(rules, use, label)) {
      if (finding.level !== 'unlisted') findings.push(finding);
      else if (!isCovered)
        findings.push(isRedirection ? finding : { ...finding, rule: exactRule(step.text) });
    }
  }
  if (kind !== 'read-only')
    findings.push({ level: 'change', reason: `${label} is not known to be read-only.` });
  const needsRule =
    kind === 'other' || (kind === 'file-edit' && !isRedirection && rules.policy.mode !== 'acceptEdits');
  if (needsRule && admitting.length === 0 && !step.isNested) {
    findings.unshift({ level: 'unlisted', reason: `${label} needs approval.`, rule: exactRule(step.text) });
  }
  const verb = kind === 'read-only' ? undefined : selfApprovalIn(step.argv);
  if (verb !== undefined && !admitting.some((pattern) => pattern.includes(verb))) {
    findings.push({ level: 'guarded', reason: `${label} may answer a question that is meant for a person.` });
  }
  return findings;
}

function admits(pattern: string, { forms, kind, argv: [name = '', ...args] }: Step): boolean {
  // Each of these would turn a rule for one program into a way to run any other.
  const namesVariable =
    kind === 'other' &&
    /^(printf|test|\[)$/.test(name) &&
    (name === 'printf' ? args.slice(0, 1) : args).some((arg) => arg === UNKNOWN || arg.startsWith('-v'));
  const needsExactRule =
    namesVariable || /(^|\/)[^./][^/]*\/\.\.\//.test(name) || (name === 'git' && gitRunsCode(args));
  if (needsExactRule) return forms.some(({ text }) => isExactly(pattern, text));
  return forms.some(({ text, argv }) => {
    // A space inside an argument must not pass for the one between two.
    const words = argv.map((arg) => arg.replaceAll(' ', UNKNOWN)).join(' ');
    return matchesCommand(pattern, text) || matchesCommand(pattern, words);
  });
}

function restrictionsOnCommand(rules: Rules, { forms, argv }: Step, label: string): Finding[] {
  if (forms.length === 0) return [];
  const expanded = [...forms.map((form) => form.argv), argv, ...disguisesOf(argv)].map((words) =>
    words.join(' '),
  );
  // macOS finds `RM` as well as `rm`.
  const texts = [
    ...new Set([
      ...expanded,
      ...expanded.map((text) => text.replace(/^\S+/, (name) => name.toLowerCase())),
      ...forms.map(({ text }) => text),
    ]),
  ];
  const applies = (matches: typeof matchesCommand) => (rule: CompiledRule) =>
    test(rule, (pattern) => texts.some((text) => matches(pattern, text)));
  return [
    ...restrictionsOn(label, rules, applies(matchesCommand)),
    ...doubtsOn(`Some arguments of ${label} are known only when it runs`, rules, applies(mayMatchCommand)),
  ];
}

/** Ordinary files can make up a bare repository, and git would run the commands in its configuration. */
function startsInBareRepository({ argv: [name, ...args], cwd }: Step): boolean {
  if (name !== 'git') return false;
  const folders = ancestorsOf(realPath(pathFrom(cwd, gitFolder(args) ?? '.')));
  const nearest = folders.find((folder) => statOf(`${folder}/.git`) ?? statOf(`${folder}/HEAD`)?.isFile());
  return nearest !== undefined && !statOf(`${nearest}/.git`);
}
