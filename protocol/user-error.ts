/** A problem that the user can fix. Its message names the cause and the fix, and is shown without a stack. */
export class UserError extends Error {
  override readonly name: string = 'UserError';
}

/** Wrong flags or options: the CLI exits with status 2. */
export class UsageError extends UserError {
  override readonly name = 'UsageError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}
