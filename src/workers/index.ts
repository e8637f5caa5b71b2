export type { Delivery, Hook } from './hooks';
export { oncewardActivities } from './own-workflows';
export { signedWebhook } from './webhook';
export { createWorker, type Worker, type WorkerOptions } from './worker';
