export type { ModelSpec } from './models.js';
export { call } from './reply.js';
export type { Call, Fault, Part, Reply, ScriptedError, Wait } from './reply.js';
export type { RequestBody } from './request-body.js';
export type { Responder, Script, ScriptRequest } from './script.js';
export { scriptedModel } from './scripted-model.js';
export type { ScriptedModel, ScriptedModelOptions } from './scripted-model.js';
export type { RecordedRequest, RefusedRequest } from './messages-api.js';
