import type { Environment } from '../../protocol/options.js';

const CREDENTIALS = [
  /^(ANTHROPIC|CLAUDE)_(.*_)?(KEY|TOKEN|HEADERS|SECRET|PASSWORD|PASSPHRASE|CREDENTIALS?)(_|$)/,
  /^AWS_BEARER_TOKEN_BEDROCK$/,
  /^TEMPORAL_/,
  /^QUERYLOOP_DATABASE_URL$/,
];

/** A gateway's address can carry its password. */
function isUrlWithLogin(name: string, value: string): boolean {
  return /^ANTHROPIC_.*URL$/.test(name) && /^[^/]*\/\/[^/]*@/.test(value);
}

/** The environment without the credentials of the model, Temporal and the store. */
export function commandEnv(env: Environment): Environment {
  return Object.fromEntries(
    Object.entries(env).filter(
      ([name, value]) =>
        value !== undefined &&
        !CREDENTIALS.some((pattern) => pattern.test(name)) &&
        !isUrlWithLogin(name, value),
    ),
  );
}
