// Gets a clone ready for its tests.
import { prepare } from './prepare.js';

prepare();
const { ensureTemporalCli } = await import('../dist/worker/stack/temporal-cli.js');
try {
  await ensureTemporalCli(process.env, console.error);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
