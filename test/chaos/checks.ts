import { diffArrays } from 'diff';
import { STEER, VETO } from './scenario.js';

function changes(before, after, kind) {
  return diffArrays(before, after).flatMap((part) => (part[kind] ? part.value : []));
}

function effectsOf({ files }) {
  return `${files['notes.txt']}${files['effects.log']}`.split('\n').sort();
}

/** Each check lists what it finds wrong with a run, given an undisturbed one. */
export const CHECKS = {
  'repeated effects': (run, calm) => changes(effectsOf(calm), effectsOf(run), 'added'),
  'lost messages': (run, calm) => [
    ...changes(calm.transcript, run.transcript, 'removed'),
    ...[STEER, VETO].filter((said) => !run.lastRequest.includes(said)),
    ...Array.from({ length: run.unanswered }, () => 'a request is still in the inbox'),
  ],
  'extra messages': (run, calm) => [
    ...changes(calm.transcript, run.transcript, 'added'),
    ...[STEER, VETO].filter((said) => run.lastRequest.split(said).length > 2),
  ],
  'asked again': (run) => run.askedAgain,
  'refused requests': (run) => run.refused,
  'files that differ': (run, calm) =>
    Object.keys({ ...calm.files, ...run.files }).filter((name) => run.files[name] !== calm.files[name]),
};

/** The findings of the checks that fail, by name. */
export function faultsOf(run, calm) {
  const found = Object.entries(CHECKS).map(([name, check]) => [name, check(run, calm)]);
  return Object.fromEntries(found.filter(([, findings]) => findings.length > 0));
}
