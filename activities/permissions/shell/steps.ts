import { lstatSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { attempt, pathFrom, realPath } from '../paths.js';
import { type Behaviour, usesOf } from './arguments.js';
import { UNKNOWN, expand } from './expand.js';
import { behaviourOf, isHarmlessAssignment, mayBeSecret } from './programs.js';
import { type Node, type Word, parseCommandLine } from './syntax.js';
import { commandsOfFind, disguisesOf, scriptsOf, unwrap } from './wrappers.js';

const MAX_FOLDERS = 8;
const MAX_SCRIPT_DEPTH = 4;
const MAX_VISITS = 10_000;
const MAX_WRAPPERS = 8;
const MAX_PATH_CHARS = 4_096;
const DEVICES = /^\/dev\/(null|stdin|stdout|stderr|fd\/([012]|63))$/;

/** One thing that needs its own permission. Its paths are absolute or unknown. */
export interface Step extends Behaviour {
  /** As it was written. */
  text: string;
  cwd: string;
  /** The program and its arguments, without assignments and wrappers. Empty for a redirection. */
  argv: string[];
  /** The spellings that a rule may match: with assignments and wrappers, then without the harmless ones. */
  forms: { text: string; argv: string[] }[];
  /** Part of a script that another step runs: that step's permission covers it, but deny rules still apply. */
  isNested: boolean;
}

export interface Reading {
  steps: Step[];
  unclear: Extract<Node, { type: 'unclear' }>[];
}

interface Trace extends Reading {
  userHome: string;
  depth: number;
  /** Loops are walked more than once, so nesting multiplies the work. */
  visits: number;
  /** Where earlier steps have put links or folders, so that the disk says nothing about what will be there. */
  unsettled: string[];
  isDiskCurrent: boolean;
}

/** The folders that the shell may be in: after success, and after any outcome. */
interface Folders {
  ok: string[];
  any: string[];
}

export function readCommandLine(line: string, cwd: string, userHome: string): Reading {
  const trace: Trace = {
    steps: [],
    unclear: [],
    userHome,
    depth: 0,
    visits: 0,
    unsettled: [],
    isDiskCurrent: true,
  };
  const tree = parseCommandLine(line);
  walk(tree, [cwd], trace);
  // Parts that run side by side can see each other's effects in any order.
  if (trace.unsettled.length > 0 && /(?<![&|>])[&|](?![&|>])|[<>]\(/.test(line)) walk(tree, [cwd], trace);
  if (trace.visits > MAX_VISITS)
    trace.unclear.push({ type: 'unclear', cause: 'it has too many parts to check', hidesCommands: true });
  return trace;
}

/** Whether a command may run beside others. It says nothing about permission. */
export function isReadOnlyCommand(command: string): boolean {
  const { steps, unclear } = readCommandLine(command, UNKNOWN, '/');
  // The shell keeps its folder from call to call, so `cd` affects the calls beside it.
  return unclear.length === 0 && steps.every(({ kind, argv }) => kind === 'read-only' && argv[0] !== 'cd');
}

function union(...lists: string[][]): string[] {
  const folders = [...new Set(lists.flat())];
  return folders.length > MAX_FOLDERS ? [...folders.slice(0, MAX_FOLDERS - 1), UNKNOWN] : folders;
}

function walk(node: Node, cwds: string[], trace: Trace): Folders {
  const either = (folders: string[]) => ({ ok: folders, any: folders });
  const inOrder = (nodes: Node[], from: string[]) =>
    nodes.reduce((now, next) => walk(next, now, trace).any, from);
  trace.visits += 1;
  if (trace.visits > MAX_VISITS) return either(cwds);
  switch (node.type) {
    case 'unclear':
      trace.unclear.push(node);
      return either(cwds);
    case 'variable':
      if (mayBeSecret(node.name))
        trace.unclear.push({ type: 'unclear', cause: `it may reveal $${node.name}`, hidesCommands: false });
      return either(cwds);
    case 'redirect':
      for (const cwd of cwds) traceRedirect(node.action, node.target, cwd, trace);
      return either(cwds);
    case 'command': {
      const ok = union(cwds.flatMap((cwd) => traceCommand(node, cwd, trace)));
      return { ok, any: union(cwds, ok) };
    }
    case 'chain':
      return node.nodes.reduce((now, next) => {
        const { ok, any } = walk(next, now.ok, trace);
        return { ok, any: union(now.any, any) };
      }, either(cwds));
    case 'list':
      return either(inOrder(node.nodes, cwds));
    case 'subshell':
      inOrder(node.nodes, cwds);
      return either(cwds);
    case 'loop':
    case 'function': {
      const unsettled = trace.unsettled.length;
      const after = inOrder(node.nodes, cwds);
      const moves = after.some((cwd) => !cwds.includes(cwd));
      if (moves || node.type === 'function') inOrder(node.nodes, [UNKNOWN]);
      else if (trace.unsettled.length > unsettled || !trace.isDiskCurrent) inOrder(node.nodes, cwds);
      return either(moves ? union(after, [UNKNOWN]) : after);
    }
  }
}

function traceRedirect(action: 'read' | 'edit', target: Word, cwd: string, trace: Trace): void {
  const uses = expand(target, { ...trace, cwd }).map((path) => ({ action, path }));
  const kind = action === 'read' || uses.every(({ path }) => DEVICES.test(path)) ? 'read-only' : 'file-edit';
  record(
    { text: `${action === 'read' ? '<' : '>'} ${target.text}`, cwd, argv: [], forms: [], kind, uses },
    trace,
  );
}

/** Returns the folders that the shell may be in once the command has succeeded. */
function traceCommand(
  { assignments, words, variables = [] }: Extract<Node, { type: 'command' }>,
  cwd: string,
  trace: Trace,
): string[] {
  const readsSecret = variables.some(mayBeSecret);
  const settings = assignments.filter((assignment) => !isHarmlessAssignment(assignment));
  if (words.length === 0 && settings.length === 0 && !readsSecret) return [cwd];
  const whole = words.flatMap((word) => expand(word, { ...trace, cwd }));
  const texts = words.map((word) => word.text);
  const text = [...assignments, ...texts].join(' ');
  const unwrapped = unwrap({ texts, argv: whole }, MAX_WRAPPERS);
  const argv = unwrapped.at(-1)?.argv ?? whole;
  const forms = [
    { text, argv: [...assignments, ...whole] },
    ...unwrapped.map((form) => ({
      text: [...settings, ...form.texts].join(' '),
      argv: [...settings, ...form.argv],
    })),
  ];
  const destinations = destinationsOf(argv, cwd, trace.userHome);
  const behaviour: Behaviour = destinations
    ? { kind: 'read-only', uses: usesOf('list', destinations) }
    : behaviourOf(argv);
  const isPlain = settings.length === 0 && !readsSecret && !/^(pushd|popd)$/.test(argv[0] ?? '');
  const disguises = disguisesOf(argv);
  // Git's only disguise is itself without its own options.
  const launched =
    disguises[0]?.[0] === 'git' ? [] : disguises.slice(1).flatMap((disguise) => behaviourOf(disguise).uses);
  record(
    {
      text,
      cwd,
      argv,
      forms,
      kind: isPlain ? behaviour.kind : 'other',
      uses: [...behaviour.uses, ...launched],
    },
    trace,
  );
  const afterScripts = traceInner(disguises, cwd, trace);
  if (settings.some((setting) => /^(HOME|CDPATH)\b/.test(setting))) return [cwd, UNKNOWN];
  // Behind `nice` or `timeout`, `cd` would be a program and move nothing.
  return destinations ? [...destinations, ...(unwrapped.length > 1 ? [cwd] : [])] : afterScripts;
}

function traceInner(disguises: string[][], cwd: string, trace: Trace): string[] {
  const hidden = (cause: string) => trace.unclear.push({ type: 'unclear', cause, hidesCommands: true });
  if (disguises[0]?.[0] === UNKNOWN) hidden('the name of a program is computed');
  const scripts = disguises.flatMap(scriptsOf);
  const commands = disguises.flatMap(commandsOfFind);
  if (trace.depth >= MAX_SCRIPT_DEPTH || scripts.some((script) => script.includes(UNKNOWN))) {
    hidden('it runs shell code that is known only then');
    return [cwd];
  }
  for (const argv of commands) {
    const words = argv.map((text): Word =>
      text === UNKNOWN
        ? { text: '{}', pieces: [{ type: 'output' }] }
        : { text, pieces: [{ type: 'quoted', text }] },
    );
    walk({ type: 'command', assignments: [], words }, [cwd], trace);
  }
  trace.depth += 1;
  const after = scripts.map((script) => walk(parseCommandLine(script), [cwd], trace).any);
  trace.depth -= 1;
  return disguises[0]?.[0] === 'eval' ? union([cwd], ...after) : [cwd];
}

/** `cd link/..` goes back by name if it can, and otherwise to the parent of the link's target. */
function destinationsOf([name = '', ...args]: string[], cwd: string, userHome: string): string[] | undefined {
  if (!/^(cd|pushd|popd)$/.test(name)) return undefined;
  const [folder = name === 'cd' ? userHome : UNKNOWN, ...more] = args[0] === '--' ? args.slice(1) : args;
  const path = pathFrom(cwd, folder);
  if (path.includes(UNKNOWN) || more.length > 0 || /^[-+]/.test(folder)) return [UNKNOWN];
  const [byName, real] = [resolve(path), realPath(path)];
  return realPath(byName) === real ? [byName] : [byName, real];
}

function record(step: Omit<Step, 'isNested'>, trace: Trace): void {
  const locate = (path: string) => {
    const full = pathFrom(step.cwd, path);
    if (full.includes(UNKNOWN) || full.length > MAX_PATH_CHARS) return UNKNOWN;
    const spellings =
      trace.unsettled.length > 0 ? [resolve(full), realPath(full), full.replaceAll('/./', '/')] : [];
    return trace.unsettled.some((place) =>
      spellings.some((spelling) => `${spelling}/`.startsWith(`${place}/`)),
    )
      ? UNKNOWN
      : full;
  };
  const uses = step.uses
    .filter(({ path }) => !DEVICES.test(path))
    .map((use) => ({ ...use, path: locate(use.path), from: use.from?.map(locate) }));
  trace.steps.push({ ...step, uses, isNested: trace.depth > 0 });
  const links = step.argv[0] === 'ln';
  for (const { action, path, from = [] } of uses) {
    if (action !== 'edit' || path === UNKNOWN) continue;
    // A glob would pass such a name to the next program as an option.
    if ([path, ...from].some((name) => basename(name).startsWith('-'))) trace.isDiskCurrent = false;
    if (from.some((source) => links || holdsLinks(source)))
      trace.unsettled.push(resolve(path), realPath(path));
  }
}

function holdsLinks(path: string): boolean {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }))?.isFile() === false;
}
