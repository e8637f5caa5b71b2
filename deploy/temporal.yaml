# Temporal's dynamic config. An eager start saves the first attempt a trip through the task queue.
system.enableEagerWorkflowStart:
  - value: true
