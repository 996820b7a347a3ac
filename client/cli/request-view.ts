import type { Request } from '../../protocol/requests.js';
import { oneLine, printable } from '../../protocol/text.js';
import { paint } from './terminal.js';

const MAX_LINE_CHARS = 500;

function styled(line: string, request: Request, stream: NodeJS.WriteStream): string {
  if (request.path === undefined || !/^[+-]/.test(line)) return line;
  return paint(line.startsWith('+') ? 'green' : 'red', line, stream);
}

/**
 * What a person judges. Every line from the model sits behind a gutter with nothing left in it that a terminal acts
 * on, so it can pass for none of ours. Nothing is left out: what is not shown could be the part that matters.
 */
export function describeRequest(request: Request, stream: NodeJS.WriteStream): string {
  const { label, reason, cwd, path, preview, workflow_id: asker } = request;
  const lines = printable(path === undefined ? preview : preview.replaceAll('\r\n', '\n'))
    .trimEnd()
    .split('\n');
  const where = [
    path === undefined ? `in ${cwd}` : !reason?.includes(path) && path,
    asker !== request.session_id && 'asked by a subagent',
  ]
    .filter(Boolean)
    .join(', ');
  return [
    paint('bold', oneLine(label, MAX_LINE_CHARS), stream),
    paint(
      'dim',
      `  ${oneLine([reason, where && `(${where})`].filter(Boolean).join(' '), MAX_LINE_CHARS)}`,
      stream,
    ),
    ...lines.map((line) => `  │ ${styled(line, request, stream)}`),
    ...(lines.length > 20 ? [paint('dim', `  (the end of ${lines.length} lines)`, stream)] : []),
  ].join('\n');
}

/** The commands that answer a request, one a line. */
export function howToAnswer({ id, kind, always = [] }: Request): string {
  const commands = {
    approval: [
      `approve ${id}`,
      ...(always.length > 0
        ? [`approve ${id} --always   # also allows ${oneLine(always.join(', '), MAX_LINE_CHARS)}`]
        : []),
      `deny ${id} --message "why"`,
    ],
    question: [`answer ${id} "your answer"`],
    stop_gate: [`accept ${id}`, `veto ${id} --reason "why"`],
  }[kind];
  return commands.map((command) => `  queryloop ${command}`).join('\n');
}
