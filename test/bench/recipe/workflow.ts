// The usual recipe for an agent on Temporal: the workflow holds the transcript and hands it to each model call.
import { proxyActivities } from '@temporalio/workflow';

const { callModel, runTool } = proxyActivities({ startToCloseTimeout: '1 minute' });

export async function agent(prompt) {
  const messages = [{ role: 'user', content: prompt }];
  for (;;) {
    const content = await callModel(messages);
    const calls = content.filter((block) => block.type === 'tool_use');
    if (calls.length === 0) return content.map((block) => block.text).join('');
    const results = await Promise.all(calls.map((call) => runTool(call)));
    messages.push({ role: 'assistant', content }, { role: 'user', content: results });
  }
}
