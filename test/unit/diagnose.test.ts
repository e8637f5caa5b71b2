import { diagnose, type Evidence } from '../../src/domain/operation/diagnosis';
import type { Event } from '../../src/domain/operation/events';

const claimed = (toolCallId?: string) => ({ type: 'claimed', toolCallId }) as Event;
const answered = (attempt: number, writes: number) => ({ type: 'attempt_uncertain', attempt, writes }) as Event;
const seen = (kind: Evidence['kind'], ref: string, count = 1): Evidence => ({
  kind,
  ref,
  count,
  firstAt: 0,
  lastAt: 0,
});

const given = (...events: Event[]) => ({
  when: (...evidence: Evidence[]) => diagnose(events, evidence).map(({ summary: _, next: _next, ...lead }) => lead),
});

test('one call and one write leave nothing to find, and nor do repeats that have no tool-call ID', () => {
  expect(given(claimed('a'), answered(1, 1)).when()).toEqual([]);
  expect(given(claimed()).when(seen('repeat', '', 5))).toEqual([]);
});

test('two writes in one attempt point to the transport', () => {
  expect(given(claimed('a'), answered(1, 1), answered(2, 3)).when()).toEqual([{ layer: 'transport', attempt: 2 }]);
});

test('so does a resend that was stopped', () => {
  const sent = { method: 'POST', host: 'api.example.com' };
  const after = (...requests: object[]) => given(claimed('a'), { ...answered(1, 1), requests } as Event).when();
  expect(after(sent)).toEqual([]);
  expect(after(sent, { ...sent, stopped: true })).toEqual([{ layer: 'transport', attempt: 1 }]);
});

test('a repeat under another ID points to the agent loop, and under the same ID to a replay', () => {
  expect(given(claimed('a')).when(seen('repeat', 'b'))).toEqual([{ layer: 'agent_loop', toolCallIds: ['a', 'b'] }]);
  expect(given(claimed('a')).when(seen('repeat', 'a'))).toEqual([{ layer: 'replay', toolCallIds: ['a'] }]);
});

test('refused calls point to the agent loop, and to a replay only if one of them came twice', () => {
  expect(given(claimed('a')).when(seen('conflict', 'a'), seen('held', ''))).toEqual([
    { layer: 'agent_loop', toolCallIds: ['a'] },
  ]);
  expect(given(claimed('a')).when(seen('held', 'b', 2))).toEqual([
    { layer: 'agent_loop', toolCallIds: ['b'] },
    { layer: 'replay', toolCallIds: ['b'] },
  ]);
});

test('a lost fence points to delivery', () => {
  expect(given(claimed('a')).when(seen('fence_lost', '2'))).toEqual([{ layer: 'delivery', attempt: 2 }]);
});

test('each summary gives the count that it rests on', () => {
  const findings = diagnose([claimed('a'), answered(1, 2)], [seen('repeat', 'a', 2), seen('held', '', 4)]);
  expect(findings.map(({ summary }) => summary)).toEqual([
    expect.stringMatching(/sent 2 writes/),
    expect.stringMatching(/conflicts or holds: 4/),
    expect.stringMatching(/a arrived 3 times/),
  ]);
});
