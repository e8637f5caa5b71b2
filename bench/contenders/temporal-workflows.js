import { proxyActivities, proxyLocalActivities, sleep } from '@temporalio/workflow';
import { writeCarefully } from './careful.js';

const options = { startToCloseTimeout: '30s' };
const regular = proxyActivities(options);
const single = proxyActivities({ ...options, retry: { maximumAttempts: 1 } });
const local = proxyLocalActivities(options);

export const plain = (request) => regular.send(request);
export const localActivity = (request) => local.send(request);

export async function textbook(request) {
  const earlier = await regular.claim(request);
  if (earlier) return earlier;
  const result = await regular.send(request);
  await regular.record(request, result);
  return result;
}

export const careful = (request) =>
  writeCarefully(request.terms, {
    now: () => Date.now(),
    sleep,
    lookUp: () => regular.lookUp(request),
    // The activity fails only by timing out, as when its worker has died.
    sendOnce: (notAfter) => single.attempt({ ...request, notAfter }).catch(() => ({ effect: 'possible' })),
  });
