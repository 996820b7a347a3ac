import type { Environment } from '../../protocol/options.js';

const MACHINE_SETTINGS =
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+|WSL\w+|LD_LIBRARY_PATH|SSL_CERT_\w+|NODE_EXTRA_CA_CERTS|(HTTPS?|NO)_PROXY|PG\w+|QUERYLOOP_(DATABASE_URL|PORT))$/i;

/** The stack serves every shell for weeks, so it keeps only what describes the machine. Sessions bring the rest. */
export function stackEnvironment(env: Environment, home: string): Environment {
  const kept = Object.entries(env).filter(([name]) => MACHINE_SETTINGS.test(name));
  return { ...Object.fromEntries(kept), QUERYLOOP_HOME: home };
}
