import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

/** The paths that a Markdown file names with `@path`, outside its code. They need not exist. */
export function importsOf(text: string, file: string, home: string): string[] {
  if (!text.includes('@')) return [];
  return [...withoutCode(text).matchAll(/(?<=^|[\s(*])@((?:\\ |\S)+)/g)].map(([, written = '']) => {
    const name = written.replaceAll('\\ ', ' ');
    const locate = (path: string) =>
      path.startsWith('~/') ? join(home, path.slice(2)) : resolve(dirname(file), path);
    // The sentence's punctuation, or a link to a heading, may follow the name.
    return existsSync(locate(name)) ? locate(name) : locate(name.replace(/#.*|[.,;:!?)*]{1,8}$/, ''));
  });
}

function withoutCode(text: string): string {
  let fence: string | undefined;
  const prose = text.split('\n').map((line) => {
    const [, marks, rest = ''] = /^[\s>]*(`{3,}|~{3,})(.*)/.exec(line) ?? [];
    if (fence !== undefined) {
      if (marks?.startsWith(fence) && rest.trim() === '') fence = undefined;
      return '';
    }
    if (marks === undefined || rest.includes('`')) return line;
    fence = marks;
    return '';
  });
  return prose
    .join('\n')
    .replace(/<!--.*?(-->|$)/gs, ' ')
    .split('\n\n')
    .map((paragraph) => paragraph.replace(/(?<!`)(`{1,8})(?!`).*?(?<!`)\1(?!`)/gs, ' '))
    .join('\n');
}
