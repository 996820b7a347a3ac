import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcServiceError } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { type NativeConnection, Runtime } from '@temporalio/worker';
import { messageOf } from '../protocol/user-error.js';
import { SEARCH_ATTRIBUTES } from './service.js';

const RETENTION = '90 days';
/** `INDEXED_VALUE_TYPE_KEYWORD` in Temporal's API. */
const KEYWORD = 2;
const GRPC_INVALID_ARGUMENT = 3;
const GRPC_ALREADY_EXISTS = 6;
const REGISTRATION_POLL_MS = 250;
const REGISTRATION_POLLS = 60;

/** The dev server would erase a history a day after its run closed. */
export async function keepHistories(connection: NativeConnection, namespace: string): Promise<void> {
  await connection.workflowService.updateNamespace({
    namespace,
    config: { workflowExecutionRetentionTtl: msToTs(RETENTION) },
  });
}

/** Registers our search attributes where we may, and says whether workflows can set them. */
export async function ensureSearchAttributes(
  connection: NativeConnection,
  namespace: string,
): Promise<boolean> {
  try {
    if (await areSearchable(connection, namespace)) return true;
    for (const name of SEARCH_ATTRIBUTES) {
      await connection.operatorService
        .addSearchAttributes({ namespace, searchAttributes: { [name]: KEYWORD } })
        .catch((error: unknown) => rethrowUnless(GRPC_ALREADY_EXISTS, error));
    }
    // The service's caches learn of them a little later.
    for (let polls = 0; polls < REGISTRATION_POLLS; polls++) {
      if (await areSearchable(connection, namespace)) return true;
      await sleep(REGISTRATION_POLL_MS);
    }
    throw new Error('The service does not accept them in a query.');
  } catch (error) {
    Runtime.instance().logger.warn(
      `Sessions cannot be filtered in Temporal UI until ${SEARCH_ATTRIBUTES.join(' and ')} are added as Keyword search attributes.`,
      { cause: messageOf(error) },
    );
    return false;
  }
}

/** Asks by using them, since Temporal Cloud lets no worker list them. */
async function areSearchable(connection: NativeConnection, namespace: string): Promise<boolean> {
  const query = SEARCH_ATTRIBUTES.map((name) => `${name} = "none"`).join(' AND ');
  try {
    await connection.workflowService.countWorkflowExecutions({ namespace, query });
    return true;
  } catch (error) {
    rethrowUnless(GRPC_INVALID_ARGUMENT, error);
    return false;
  }
}

function rethrowUnless(code: number, error: unknown): void {
  if (!isGrpcServiceError(error) || error.code !== code) throw error;
}
