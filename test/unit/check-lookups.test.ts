import { fakeAction } from 'onceward/testing';
import type { Sent } from '../../src/testing/check/probe';
import { Rig } from '../../src/testing/check/rig';

test("checkAction's own lookups are told who asked, as a worker's are", async () => {
  const lookup = jest.fn(async () => ({ found: false as const }));
  const rig = new Rig(fakeAction({ url: '', contract: 'none', lookup }), {} as never, {} as never);
  const requester = { tenant: 'shop', actor: 'ada', metadata: { store: 7 } };
  await rig.lookUp({ payload: {}, context: { ...requester, operationId: 'op_1' }, at: new Date() } as unknown as Sent);
  expect(lookup).toHaveBeenCalledWith({}, expect.objectContaining(requester));
});
