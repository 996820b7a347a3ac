// Gets a clone ready for its tests.
import { prepare } from './prepare.js';

prepare();
const { ensureTemporalCli } = await import('../dist/worker/stack/temporal-cli.js');
const { NEEDS, install, whyNot } = await import('./test-programs.js');
try {
  await ensureTemporalCli(process.env, console.error);
  for (const need of Object.values(NEEDS)) {
    const failure = install(need);
    if (failure) console.error(`Cannot install ${need.title}: ${failure}.`);
    const reason = whyNot(need);
    if (reason) console.error(`The tests that need ${need.title} will be skipped: ${reason}.`);
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
