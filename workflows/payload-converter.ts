import { type Payload, type PayloadConverter, defaultPayloadConverter } from '@temporalio/common';

/**
 * The workflow bundle's converter. The SDK decodes a signal before any handler sees it, and an error there fails
 * every retry of the workflow task. So what cannot be decoded reads as nothing, which validation then ignores.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) => defaultPayloadConverter.toPayload(value),
  fromPayload<T>(payload: Payload): T {
    try {
      return defaultPayloadConverter.fromPayload<T>(payload);
    } catch {
      return undefined as T;
    }
  },
};
