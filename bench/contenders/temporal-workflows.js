import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';

const options = { startToCloseTimeout: '30s' };
const regular = proxyActivities(options);
const single = proxyActivities({ ...options, retry: { maximumAttempts: 1 } });
const local = proxyLocalActivities(options);

export const plain = (request) => regular.send(request);
export const oneAttempt = (request) => single.send(request);
export const localActivity = (request) => local.send(request);

export async function textbook(request) {
  const earlier = await regular.claim(request);
  if (earlier) return earlier;
  const result = await regular.send(request);
  await regular.record(request, result);
  return result;
}
