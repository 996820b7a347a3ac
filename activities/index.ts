import { LRUCache } from 'lru-cache';
import { LOCAL_TOOL_NAMES } from '../protocol/steps.js';
import { activity, turnActivity } from './attempt.js';
import { runTool } from './calls/run-tool.js';
import { commitCollapse, stageCollapse } from './context/collapse.js';
import { compactContext } from './context/compact.js';
import { Conversations } from './context/conversation.js';
import { dropRefused } from './context/rewrite.js';
import { trimContext } from './context/trim.js';
import { journalled } from './journal.js';
import { McpPool } from './mcp/index.js';
import { callModel } from './model/call-model.js';
import { summarizeTools } from './model/summarize-tools.js';
import { askPeople, notify, openGates, settleRequest } from './people/ask.js';
import { runStopHooks } from './people/stop-hooks.js';
import { Running } from './running.js';
import { checkCustomTools } from './tools/registry.js';
import { admitPrompt } from './turn/admit.js';
import { beginTurn } from './turn/begin.js';
import { finishTurn } from './turn/finish.js';
import { addNotes } from './turn/notes.js';
import { awaitTasks } from './turn/tasks.js';
import type { Dependencies, Services } from './work.js';

const MAX_CACHED_TURNS = 500;

export function createActivities(dependencies: Dependencies) {
  checkCustomTools(dependencies.tools);
  const services: Services = {
    ...dependencies,
    conversations: new Conversations(dependencies.store),
    turns: new LRUCache({ max: MAX_CACHED_TURNS }),
    mcp: new McpPool(),
    running: new Running(),
  };
  const activities = {
    admitPrompt: activity(services, admitPrompt),
    beginTurn: activity(services, beginTurn),
    finishTurn: activity(services, finishTurn),
    addNotes: turnActivity(services, journalled(addNotes)),
    trimContext: turnActivity(services, journalled(trimContext)),
    dropRefused: turnActivity(services, journalled(dropRefused)),
    stageCollapse: turnActivity(services, stageCollapse),
    commitCollapse: turnActivity(services, journalled(commitCollapse)),
    compactContext: turnActivity(services, journalled(compactContext)),
    callModel: turnActivity(services, journalled(callModel)),
    summarizeTools: turnActivity(services, journalled(summarizeTools)),
    runTool: turnActivity(services, runTool),
    awaitTasks: turnActivity(services, awaitTasks),
    askPeople: turnActivity(services, journalled(askPeople)),
    openGates: turnActivity(services, journalled(openGates)),
    settleRequest: turnActivity(services, settleRequest),
    notify: turnActivity(services, notify),
    runStopHooks: turnActivity(services, runStopHooks),
  };
  const aliases = Object.fromEntries(LOCAL_TOOL_NAMES.map((name) => [name, activities.runTool]));
  return { activities: { ...aliases, ...activities }, close: () => services.mcp.close() };
}

export type Activities = ReturnType<typeof createActivities>['activities'];
