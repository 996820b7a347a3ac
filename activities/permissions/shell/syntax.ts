import { type Command, type Redirection, type SyntaxNode, type WordPart, forEachChild, parse } from 'unbash';
import type { Assignment, Word as ParsedWord } from 'unbash';

const MAX_COMMAND_CHARS = 1_000_000;
const MAX_TREE_DEPTH = 64;
const MAX_ARGUMENTS = 2_000;

/** A stretch of a word. `bare` is unquoted source text, with its backslashes, globs and braces. */
export type Piece =
  | { type: 'bare' | 'quoted'; text: string }
  | { type: 'variable'; name: string }
  | { type: 'pipe' | 'output' };

export interface Word {
  text: string;
  pieces: Piece[];
}

export type Node =
  /** `variables` are those that its words, assignments and redirections expand. */
  | { type: 'command'; assignments: string[]; words: Word[]; variables?: string[] }
  /** Expanded outside any command, as in a loop's list. */
  | { type: 'variable'; name: string }
  | { type: 'redirect'; action: 'read' | 'edit'; target: Word }
  /** `chain`: each runs only if the one before succeeded. `list`: any of them may run, in order. */
  | { type: 'chain' | 'list' | 'subshell' | 'loop' | 'function'; nodes: Node[] }
  /** `hidesCommands` when it may run commands that appear nowhere in the tree. */
  | { type: 'unclear'; cause: string; hidesCommands: boolean };

/** Everything that a command line would do, in order. This is the only module that knows the parser. */
export function parseCommandLine(line: string): Node {
  if (line.length > MAX_COMMAND_CHARS) return opaque('it is too long to check');
  const script = parse(line);
  if (isDeeperThan(MAX_TREE_DEPTH, script)) return opaque('it is nested too deeply to check');
  const nodes = convert(script);
  // Bash drops these before it reads words, so they can join two harmless halves.
  if (/\0|[$<>]\\\n/.test(line)) nodes.push(opaque('it has a NUL or a line break inside an operator'));
  if (/\$\{?\w*(\\\n)+\w/.test(line))
    nodes.push(unclear('it has a line break inside the name of a variable'));
  return { type: 'list', nodes };
}

function isDeeperThan(levels: number, node: SyntaxNode): boolean {
  let isDeeper = levels === 0;
  forEachChild(node, (child) => (isDeeper ||= isDeeperThan(levels - 1, child)));
  return isDeeper;
}

function opaque(cause: string): Node {
  return { type: 'unclear', cause, hidesCommands: true };
}

function unclear(cause: string): Node {
  return { type: 'unclear', cause, hidesCommands: false };
}

function childrenOf(node: SyntaxNode): Node[] {
  const nodes: Node[][] = [];
  forEachChild(node, (child) => nodes.push(convert(child)));
  return nodes.flat();
}

function group(type: 'list' | 'subshell' | 'loop' | 'function', nodes: Node[]): Node[] {
  return [{ type, nodes }];
}

function convert(node: SyntaxNode): Node[] {
  switch (node.type) {
    case 'Script':
      return [
        ...childrenOf(node),
        ...(node.errors?.slice(0, 1) ?? []).map(({ message }) =>
          opaque(`it has a syntax error (${message})`),
        ),
      ];
    case 'Statement':
      return group(node.background ? 'subshell' : 'list', childrenOf(node));
    case 'AndOr': {
      const links = node.commands.map((command): Node =>
        command.type === 'Command' ? commandOf(command) : { type: 'list', nodes: convert(command) },
      );
      const or = node.operators.indexOf('||');
      const sure = or < 0 ? links.length : or + 1;
      return [{ type: 'chain', nodes: links.slice(0, sure) }, ...links.slice(sure)];
    }
    case 'Pipeline':
      return node.commands.flatMap((command) =>
        group(node.commands.length > 1 ? 'subshell' : 'list', convert(command)),
      );
    case 'Command':
      return [commandOf(node)];
    case 'Redirected':
      return [...node.redirects.flatMap(convert), ...convert(node.command)];
    case 'Redirect':
    case 'HereDoc':
    case 'HereString':
      return [...childrenOf(node), ...redirectOf(node)];
    case 'CommandExpansion':
    case 'ArithmeticCommandExpansion':
    case 'ProcessSubstitution':
      if (!node.script || node.text.startsWith('${'))
        return [...childrenOf(node), opaque('it has an unusual substitution')];
      return group('subshell', childrenOf(node));
    case 'Subshell':
      return group('subshell', childrenOf(node));
    case 'For':
      return [
        { type: 'command', assignments: [`${node.name.text}=`], words: [] },
        ...group('loop', childrenOf(node)),
      ];
    case 'While':
      return group('loop', childrenOf(node));
    case 'Select':
    case 'ArithmeticFor':
    case 'Coproc':
      return [unclear('it uses select, coproc or an arithmetic loop'), ...group('loop', childrenOf(node))];
    case 'Word':
      return [
        ...childrenOf(node),
        ...(quotesSubscript(node) ? [opaque('it has a command inside a subscript')] : []),
      ];
    case 'Function':
      return [unclear('it defines a function'), ...group('function', childrenOf(node))];
    default:
      return [
        ...childrenOf(node),
        ...variablesOf(node),
        ...(evaluatesText(node) ? [unclear('it has the shell evaluate or set a variable')] : []),
      ];
  }
}

/** Read from the text, since the parser leaves some of these parts whole. */
function variablesOf(node: SyntaxNode): Node[] {
  switch (node.type) {
    case 'SimpleExpansion':
    case 'ParameterExpansion':
    case 'Glob':
    case 'BraceExpansion':
      return [...node.text.matchAll(/\$(?:\{[#!]?)?(\w+)/g)].map(([, name = '']) => ({
        type: 'variable',
        name,
      }));
    default:
      return [];
  }
}

/** Bash evaluates subscripts in the values that these touch, and a subscript can hold a command. */
function evaluatesText(node: SyntaxNode): boolean {
  const isNumber = ({ text }: ParsedWord) => /^(-?\d+|\$[?#]|[@*])$/.test(text.trim());
  switch (node.type) {
    case 'ArithmeticWord':
      return !/^\d+$/.test(node.value);
    case 'ArithmeticExpansion':
    case 'ArithmeticCommand':
      return !node.expression;
    case 'ParameterExpansion':
      return node.prefix === '!' || (node.index !== undefined && !isNumber(node.index));
    case 'Assignment':
      return node.index !== undefined || node.value.type === 'ArrayValue';
    case 'Slice':
      return !isNumber(node.offset) || (node.length !== undefined && !isNumber(node.length));
    case 'Default':
      return node.operator.endsWith('=');
    case 'TestUnary':
      return node.operator === '-v' || node.operator === '-R';
    case 'TestBinary':
      return /^-(eq|ne|[lg][te])$/.test(node.operator) && !(isNumber(node.left) && isNumber(node.right));
    default:
      return ['Transform', 'Unknown', 'FileDescriptorVariable', 'ExtendedGlob'].includes(node.type);
  }
}

/** Quotes do not stop `read`, `declare` or arithmetic from running the command in `a[$(command)]`. */
function quotesSubscript(word: ParsedWord): boolean {
  const text = wordOf(word).pieces.map((piece) => ('text' in piece ? piece.text : ' '));
  return /\w\\?\[[^\]\s]{0,64}(\$\\?\(|`)/.test(text.join(''));
}

function commandOf(command: Command): Node {
  if (command.args.length > MAX_ARGUMENTS) return opaque('it has too many arguments to check');
  const assignments = command.prefix.flatMap((item) => (item.type === 'Assignment' ? item.text : []));
  const words = [...(command.name ? [command.name] : []), ...command.args].map(wordOf);
  const children = childrenOf(command);
  const variables = children.flatMap((child) => (child.type === 'variable' ? child.name : []));
  const before = children.filter((child) => child.type !== 'variable');
  return { type: 'chain', nodes: [...before, { type: 'command', assignments, words, variables }] };
}

function redirectOf(node: Redirection): Node[] {
  if (node.type === 'HereString') return [];
  if (node.type === 'HereDoc') {
    const mayEndEarly = !node.delimiter?.quoted && node.body.text.includes('\\\n');
    return mayEndEarly || !node.closing ? [opaque('the end of its here-document is uncertain')] : [];
  }
  const { operator, target } = node;
  if (!target) return [opaque('a redirection has no target')];
  if (operator.endsWith('&') && /^(\d+-?|-)$/.test(target.text)) return [];
  // Bash expands the target of `>&` a second time.
  if (operator.endsWith('&') && /[$`]/.test(target.text))
    return [opaque('it redirects to a computed descriptor')];
  const actions =
    operator === '<>' ? (['read', 'edit'] as const) : ([operator.startsWith('<') ? 'read' : 'edit'] as const);
  return actions.map((action) => ({ type: 'redirect', action, target: wordOf(target) }));
}

function wordOf(word: ParsedWord | Assignment): Word {
  const { text } = word;
  if (word.type === 'Word')
    return { text, pieces: word.parts?.flatMap(piecesOf) ?? [{ type: 'bare', text }] };
  const value = word.value.type === 'Word' ? wordOf(word.value).pieces : [{ type: 'output' } as const];
  return { text, pieces: [{ type: 'quoted', text: `${word.name}=` }, ...value] };
}

function piecesOf(part: WordPart): Piece[] {
  switch (part.type) {
    case 'Literal':
      return [{ type: 'bare', text: part.text }];
    case 'Glob':
    case 'BraceExpansion':
      return [/["'$`]/.test(part.text) ? { type: 'output' } : { type: 'bare', text: part.text }];
    case 'SingleQuoted':
      return [{ type: 'quoted', text: part.value }];
    case 'AnsiCQuoted':
      return [/\\[^nrt\\']/.test(part.text) ? { type: 'output' } : { type: 'quoted', text: part.value }];
    case 'DoubleQuoted':
      return [
        { type: 'quoted', text: '' },
        ...part.parts.flatMap((child): Piece[] =>
          child.type === 'Literal' ? [{ type: 'quoted', text: child.value }] : piecesOf(child),
        ),
      ];
    case 'SimpleExpansion':
    case 'ParameterExpansion':
      return [{ type: 'variable', name: part.text.replace(/^\$\{?|\}$/g, '') }];
    case 'ProcessSubstitution':
      return [{ type: 'pipe' }];
    default:
      return [{ type: 'output' }];
  }
}
