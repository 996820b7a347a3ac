import { IllegalStateError, type LogMetadata, type Logger } from '@temporalio/common';
import { Runtime } from '@temporalio/worker';
import { destination, pino, stdSerializers, stdTimeFunctions } from 'pino';
import { z } from 'zod';
import { UsageError, UserError, messageOf } from '../protocol/user-error.js';

const LogLevel = z.enum(['trace', 'debug', 'info', 'warn', 'error', 'silent']);
export type LogLevel = z.infer<typeof LogLevel>;

/** Temporal has one runtime a process, so the first worker's logs and metrics serve all that follow. */
export function installRuntime(logLevel: LogLevel, metricsAddress: string | undefined): void {
  if (!LogLevel.safeParse(logLevel).success) {
    throw new UsageError(`The log level must be one of ${LogLevel.options.join(', ')}.`);
  }
  try {
    Runtime.install({
      logger: jsonLogger(logLevel),
      telemetryOptions: {
        logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} },
        metrics: metricsAddress ? { prometheus: { bindAddress: metricsAddress } } : undefined,
      },
    });
  } catch (error) {
    if (metricsAddress) {
      throw new UserError(
        `Cannot serve metrics on ${metricsAddress} (${messageOf(error)}). Give a free IP:PORT, such as 127.0.0.1:9464, to the first worker of the process.`,
      );
    }
    if (!(error instanceof IllegalStateError)) throw error;
  }
}

function jsonLogger(level: LogLevel): Logger {
  const logger = pino(
    {
      level,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { error: stdSerializers.err },
      // Whoever has a task's token can complete the task.
      redact: { paths: ['taskToken'], remove: true },
    },
    destination({ dest: 2, sync: true }).on('error', () => {
      // A full disk or a closed pipe loses log lines; it must not end the sessions too.
    }),
  );
  const at = (name: Exclude<LogLevel, 'silent'>) => (message: string, meta?: LogMetadata) =>
    logger[name](meta ?? {}, message);
  const levels = {
    TRACE: at('trace'),
    DEBUG: at('debug'),
    INFO: at('info'),
    WARN: at('warn'),
    ERROR: at('error'),
  };
  return {
    log: (name, message, meta) => levels[name](message, meta),
    trace: levels.TRACE,
    debug: levels.DEBUG,
    info: levels.INFO,
    warn: levels.WARN,
    error: levels.ERROR,
  };
}
