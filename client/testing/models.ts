export const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max'] as const;
const THINKING_TYPES = ['adaptive', 'enabled', 'disabled', 'between_tools'] as const;

/** What one model accepts. */
export interface ModelSpec {
  contextWindow: number;
  maxOutputTokens: number;
  /** Images and documents in one request. */
  maxMedia: number;
  minCacheTokens: number;
  thinkingTypes: readonly (typeof THINKING_TYPES)[number][];
  /** Whether it thinks when the request has no `thinking` field. */
  thinksByDefault: boolean;
  defaultDisplay: 'omitted' | 'summarized';
  /** Whether thinking is refused once the conversation before it has changed. */
  bindsThinking: boolean;
  efforts: readonly (typeof EFFORTS)[number][];
  prefill: boolean;
  forcedToolChoice: boolean;
  systemMessages: boolean;
  /** Whether the prompt plus `max_tokens` must fit the window, as on models before 4.5. */
  reservesOutput: boolean;
}

export interface ModelOptions {
  /** Replaces every model's context window, in tokens. */
  contextWindow?: number;
  /** Replaces every model's limit on `max_tokens`. */
  maxOutputTokens?: number;
  /** Further model ids, or ids with their differences from the known model (else from `claude-opus-5-6`). */
  models?: string[] | Record<string, Partial<ModelSpec>>;
}

const LATEST: ModelSpec = {
  contextWindow: 1_000_000,
  maxOutputTokens: 128_000,
  maxMedia: 600,
  minCacheTokens: 512,
  thinkingTypes: ['adaptive'],
  thinksByDefault: true,
  defaultDisplay: 'omitted',
  bindsThinking: true,
  efforts: EFFORTS,
  prefill: false,
  forcedToolChoice: false,
  systemMessages: true,
  reservesOutput: false,
};
const FABLE: ModelSpec = { ...LATEST, forcedToolChoice: true };
const V5: ModelSpec = { ...FABLE, thinkingTypes: ['adaptive', 'disabled'], bindsThinking: false };
const V4_8: ModelSpec = { ...V5, thinksByDefault: false, minCacheTokens: 1024 };
const V4_6: ModelSpec = {
  ...V4_8,
  thinkingTypes: ['adaptive', 'enabled', 'disabled'],
  defaultDisplay: 'summarized',
  efforts: ['low', 'medium', 'high', 'max'],
  systemMessages: false,
};
const V4_5: ModelSpec = {
  ...V4_6,
  contextWindow: 200_000,
  maxOutputTokens: 64_000,
  maxMedia: 100,
  minCacheTokens: 4096,
  thinkingTypes: ['enabled', 'disabled'],
  efforts: ['low', 'medium', 'high'],
  prefill: true,
};

const KNOWN: Record<string, ModelSpec> = {
  'claude-opus-5-6': LATEST,
  'claude-sonnet-5-6': LATEST,
  'claude-opus-5-5': LATEST,
  'claude-sonnet-5-5': { ...LATEST, thinkingTypes: ['adaptive', 'between_tools'] },
  'claude-haiku-5-5': { ...V5, bindsThinking: true },
  'claude-fable-5-2': FABLE,
  'claude-fable-5-1': FABLE,
  'claude-fable-5': { ...FABLE, bindsThinking: false },
  'claude-opus-5': V5,
  'claude-sonnet-5': { ...V5, minCacheTokens: 1024, systemMessages: false },
  'claude-opus-4-8': V4_8,
  'claude-opus-4-7': { ...V4_8, minCacheTokens: 2048 },
  'claude-opus-4-6': { ...V4_6, minCacheTokens: 4096 },
  'claude-sonnet-4-6': V4_6,
  'claude-opus-4-5': V4_5,
  'claude-opus-4-5-20251101': V4_5,
  'claude-haiku-4-5': { ...V4_5, efforts: [] },
  'claude-haiku-4-5-20251001': { ...V4_5, efforts: [] },
};

export function modelCatalog(options: ModelOptions): Map<string, ModelSpec> {
  const { models = {} } = options;
  const changes = Array.isArray(models) ? Object.fromEntries(models.map((id) => [id, {}])) : models;
  return new Map(
    Object.keys({ ...KNOWN, ...changes }).map((id) => {
      const spec = KNOWN[id] ?? LATEST;
      const { contextWindow = spec.contextWindow, maxOutputTokens = spec.maxOutputTokens } = options;
      return [id, { ...spec, contextWindow, maxOutputTokens, ...changes[id] }];
    }),
  );
}

/** The Models API's description of a model. */
export function modelInfo(id: string, spec: ModelSpec): object {
  const support = (all: readonly string[], some: readonly string[]) =>
    Object.fromEntries(all.map((name) => [name, { supported: some.includes(name) }]));
  return {
    type: 'model',
    id,
    display_name: `${id} (scripted)`,
    created_at: new Date(0).toISOString(),
    lifecycle: 'active',
    deprecated_at: null,
    retires_at: null,
    line: null,
    max_input_tokens: spec.contextWindow,
    max_tokens: spec.maxOutputTokens,
    capabilities: {
      thinking: {
        supported: spec.thinkingTypes.some((type) => type !== 'disabled'),
        types: support(THINKING_TYPES, spec.thinkingTypes),
      },
      effort: { supported: spec.efforts.length > 0, ...support(EFFORTS, spec.efforts) },
      context_management: { supported: false },
      image_input: { supported: true },
      pdf_input: { supported: true },
      structured_outputs: { supported: true },
      server_tools: { supported: true, web_search: { supported: true }, web_fetch: { supported: true } },
    },
  };
}
