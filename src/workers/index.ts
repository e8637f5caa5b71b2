export { createWorker, type Worker, type WorkerOptions } from './worker';
export type { Delivery, Hook, Hooks } from './hooks';
export { signedWebhook, type WebhookOptions } from './webhook';
export { oncewardActivities } from './own-workflows';
