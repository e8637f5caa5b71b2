import { EventEmitter } from 'node:events';
import pino from 'pino';
import type { Ledger } from '../../src/ledger/ledger';
import { Metrics } from '../../src/telemetry/metrics';

test('action names, which callers over HTTP may choose freely, cannot grow the counters without end', async () => {
  const ledger = new EventEmitter();
  const metrics = new Metrics(ledger as unknown as Ledger, pino({ level: 'silent' }));
  for (let n = 0; n < 1500; n++) ledger.emit('sighting', { action: `refund-${n}`, kind: 'repeat' });
  ledger.emit('sighting', { action: 'refund-0', kind: 'repeat' });

  const text = await metrics.text();
  expect(text.match(/^onceward_stopped_calls_total/gm)).toHaveLength(1001);
  expect(text).toContain('{action="refund-0",kind="repeat"} 2');
  expect(text).toContain('{action="(other)",kind="repeat"} 500');
});
