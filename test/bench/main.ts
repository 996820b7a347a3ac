// `npm run bench`. docs/performance.md gives the method.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { availableParallelism, constants, cpus, loadavg, release, tmpdir, totalmem } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { Bench } from './bench.js';
import { SDK, SDK_VERSION, TITLES, installSdk, manifest } from './contenders.js';
import { now } from './measure.js';
import { Report, figure } from './report.js';
import { Scope } from './scope.js';
import { GROUPS } from './workloads/index.js';

const WORKLOADS = Object.assign({}, ...Object.values(GROUPS));

const program = new Command('npm run bench --')
  .addArgument(
    new Argument('[names...]', 'groups or workloads; all by default').choices(
      Object.keys({ ...GROUPS, ...WORKLOADS }),
    ),
  )
  .option('--quick', 'small inputs, to try the harness')
  .addOption(new Option('--only <contenders...>', 'leave out the others').choices(Object.keys(TITLES)))
  .option('--keep', 'leave the scratch homes and their logs')
  .parse();
const { quick, keep, only = Object.keys(TITLES) } = program.opts();
const asked = program.args.length > 0 ? program.args : Object.keys(GROUPS);
const chosen = new Set(asked.flatMap((name) => (name in GROUPS ? Object.keys(GROUPS[name]) : name)));
if (process.platform !== 'linux') program.error('The benchmark reads /proc, so it needs Linux or WSL.');

async function describeMachine(scope, temporal) {
  const { stdout } = await scope.run([temporal, '--version'], {});
  const hardware = `${availableParallelism()} cores of ${cpus()[0].model}, ${figure(totalmem() / 2 ** 30)} GiB`;
  const versions = [
    `queryloop ${manifest.version}`,
    `Linux ${release()}`,
    `Node ${process.versions.node}`,
    stdout.trim(),
    `Temporal SDK ${manifest.dependencies['@temporalio/worker']}`,
    `Agent SDK ${SDK_VERSION}`,
  ];
  return `${hardware}; load ${figure(loadavg()[0])} at the start.\n${versions.join(', ')}.`;
}

async function findSdk(scope) {
  if (!only.includes(SDK)) return {};
  return installSdk(scope).then(
    (folder) => ({ folder }),
    (error) => ({ problem: error.message }),
  );
}

async function runAll(scope) {
  const startedAt = now();
  const { ensureTemporalCli } = await import('../../dist/worker/stack/temporal-cli.js');
  const temporal = await ensureTemporalCli(process.env, console.error);
  const machine = await describeMachine(scope, temporal);
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'queryloop-bench-')));
  if (!keep) scope.defer(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const path = [dirname(temporal), dirname(process.execPath), process.env.PATH].join(delimiter);
  const [sdk, report] = [await findSdk(scope), new Report()];
  for (const name of chosen) {
    console.error(`${name} (at ${Math.round((now() - startedAt) / 1000)} s)`);
    await scope.within(async (inner) => {
      const model = await inner.remote('model', [], { PATH: path });
      await WORKLOADS[name](new Bench({ scope: inner, quick, keep, only, folder, path, sdk, model, report }));
    });
  }
  const scale = quick ? ' With --quick the inputs are small, so the verdicts mean little.' : '';
  console.log(
    `${machine}\nThe run took ${figure((now() - startedAt) / 60_000)} minutes.${scale}\n\n${report.toString()}`,
  );
}

const scope = new Scope();
let signalled;
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    signalled = signal;
    void scope.close().then(() => process.exit(128 + constants.signals[signal]));
  });
}
try {
  await runAll(scope);
} catch (error) {
  if (!signalled) throw error;
} finally {
  await scope.close();
}
