import { z } from 'zod';
import { plural } from '../../protocol/text.js';
import { changeTool } from './files/change-tool.js';
import { endingAt, indexMapper, keepEndings, withLf } from './files/line-endings.js';
import { byteString, type Revision } from './files/plan.js';

const schema = z.object({
  file_path: z.string().min(1),
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.boolean().optional().describe('Replace every occurrence'),
});
type Input = z.infer<typeof schema>;

export const edit = changeTool<Input>({
  name: 'Edit',
  description:
    'Replaces old_string with new_string in a file that you have Read. Copy old_string exactly, with its ' +
    'indentation and without the line number and tab that Read adds. It must occur once, so include enough ' +
    'nearby text, or set replace_all. After your own edits there is no need to read the file again.',
  schema,
  addedText: (input) => input.new_string,
  revise,

  response: (input, { filePath, originalFile, structuredPatch }) => ({
    filePath,
    oldString: input.old_string,
    newString: input.new_string,
    replaceAll: input.replace_all ?? false,
    userModified: false,
    originalFile,
    structuredPatch,
  }),
});

function revise(input: Input, text: string | undefined): Revision {
  const { file_path: name, old_string, new_string } = input;
  if (old_string === new_string)
    return { advice: 'old_string and new_string are the same, so nothing would change.' };
  if (old_string === '') {
    if (text) return { advice: `old_string is empty, but ${name} is not. Give the text to replace.` };
    return { text: byteString(new_string), summary: `Created ${name}.` };
  }
  if (text === undefined)
    return { advice: `${name} does not exist. Check the path, or create it with Write.` };

  const flat = withLf(text);
  const wanted = withLf(byteString(old_string));
  const starts = occurrences(flat, wanted);
  const [first] = starts;
  if (first === undefined) return { advice: `old_string is not in ${name}. ${hint(flat, wanted)}` };
  const line = lineAt(flat, first);
  const last = flat.lastIndexOf(wanted);
  if (last !== first && !input.replace_all) {
    return {
      advice:
        `old_string occurs more than once in ${name}, first at line ${line} and last at line ${lineAt(flat, last)}. ` +
        'Include nearby text to single one out, or set replace_all.',
    };
  }
  return {
    text: replaceAt(text, starts, wanted.length, byteString(new_string)),
    summary: `Edited ${name}: ${plural(starts.length, 'replacement')}, starting at line ${line}.`,
  };
}

function occurrences(text: string, wanted: string): number[] {
  const starts = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) starts.push(at);
  return starts;
}

function lineAt(text: string, index: number): number {
  return occurrences(text.slice(0, index), '\n').length + 1;
}

/** `starts` and `length` count a CRLF as one character. */
function replaceAt(text: string, starts: number[], length: number, replacement: string): string {
  const indexOf = indexMapper(text);
  const needsEndings = replacement.includes('\n') && text.includes('\r\n');
  let result = '';
  let end = 0;
  for (const flatStart of starts) {
    const start = indexOf(flatStart);
    result += text.slice(end, start);
    end = indexOf(flatStart + length);
    result += needsEndings
      ? keepEndings(replacement, text.slice(start, end), endingAt(text, start))
      : replacement;
  }
  return result + text.slice(end);
}

function hint(text: string, wanted: string): string {
  if (wanted.includes(byteString('\ufffd')))
    return '\ufffd stands for bytes that are not UTF-8. Match the text beside it.';
  if (/^ *\d+\t/.test(wanted)) return 'Leave out the line numbers that Read adds.';
  if (text.includes(wanted.replaceAll('\n', '\r')))
    return 'Its lines end in a bare CR. Match one line at a time.';
  const squeeze = (part: string) => part.replace(/[ \t\r]+/g, '');
  const squeezed = squeeze(text);
  const at = squeezed.indexOf(squeeze(wanted));
  if (at < 0 || wanted.trim() === '') return 'Read that part again and copy it exactly.';
  return `The text at line ${lineAt(squeezed, at)} differs only in whitespace. Copy it exactly.`;
}
