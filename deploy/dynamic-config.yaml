# At its default, every hop between a workflow and an activity waits for a 50 ms tick.
history.transferProcessorMaxPollRPS:
  - value: 2000
# Hands an activity straight to the worker that scheduled it.
system.enableActivityEagerExecution:
  - value: true
