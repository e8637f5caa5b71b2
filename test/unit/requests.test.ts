import fc from 'fast-check';
import { requestIdIn } from '../../src/domain/ending/fates';
import { purposeOf } from '../../src/domain/ending/reads';
import { BODY_LIMIT, type Purpose, type SeenRequest } from '../../src/domain/ending/request';
import { AFTERMATH_MS, RequestLog, type WireRules } from '../../src/domain/ending/request-log';
import { PATIENCE_MS } from '../../src/domain/ending/resends';
import { MAX_REMEMBERED } from '../../src/domain/ending/unsettled';

interface Shape {
  method?: string;
  url?: string;
  headers?: Record<string, string>;
  body?: unknown;
  /** Only the start of the body could be read. */
  cut?: true;
}
type End = number | 'lost' | 'never left' | 'open';

function request({ method = 'POST', url = '/notes', headers = {}, body = '', cut }: Shape = {}): SeenRequest {
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  return { method, url: new URL(url, 'https://api.example.com'), headers, body: { text, whole: !cut } };
}

function attempt(rules: Partial<WireRules> = {}) {
  const log = new RequestLog({ hasKeys: false, ...rules });
  return {
    log,
    fates: () => log.writes().map(({ fate }) => fate),
    /** Gives the request, unless it was stopped. */
    send(end: End, shape?: Shape, at = 0) {
      const exchange = log.begin(request(shape), at);
      if (log.mayRepeat(exchange) && log.stops(exchange)) return undefined;
      if (typeof end === 'number') {
        log.answered(exchange, { status: end });
        log.completed(exchange);
      } else if (end !== 'open') log.failed(exchange, end === 'lost');
      return exchange;
    },
  };
}

const keyed = (key: string, shape?: Shape): Shape => ({ ...shape, headers: { 'idempotency-key': key } });

describe('fates', () => {
  test.each<[End, string]>([
    [200, 'accepted'],
    [202, 'accepted'],
    [303, 'accepted'],
    [400, 'refused'],
    [409, 'refused'],
    [422, 'refused'],
    [429, 'not_taken'],
    ['never left', 'not_taken'],
    [408, 'unsure'],
    [500, 'unsure'],
    [504, 'unsure'],
    ['lost', 'unsure'],
    ['open', 'in_flight'],
  ])('a write that ends as %s is %s', (end, fate) => {
    for (const method of ['POST', 'PUT', 'PATCH', 'DELETE']) {
      const { send, fates } = attempt();
      send(end, { method });
      expect(fates()).toEqual([fate]);
    }
  });

  test('a GET, a HEAD, an OPTIONS and a write that begins after the end have none', () => {
    const { log, send, fates } = attempt();
    for (const method of ['GET', 'HEAD', 'OPTIONS']) send(500, { method });
    log.end(0);
    send(500);
    expect([fates(), log.kept()]).toEqual([[], []]);
  });

  test.each<[string, Shape, End, Shape, Partial<WireRules>, string]>([
    ['its acceptance under the same key', keyed('a'), 200, keyed('a'), {}, 'accepted'],
    ['its acceptance under a contract with keys', {}, 200, {}, { hasKeys: true }, 'accepted'],
    ['a refusal under the same key', keyed('a'), 409, keyed('a'), {}, 'unsure'],
    ['another body under the same key', keyed('a', { body: 1 }), 200, keyed('a', { body: 2 }), {}, 'unsure'],
    ['another key under a contract with keys', keyed('a'), 200, keyed('b'), { hasKeys: true }, 'unsure'],
    ['another address under the same key', keyed('a'), 200, keyed('a', { url: '/other' }), {}, 'unsure'],
    ['a PUT that is accepted with no key', { method: 'PUT' }, 200, { method: 'PUT' }, {}, 'unsure'],
  ])('a lost write, followed by %s', (_, first, end, second, rules, fate) => {
    const { send, fates } = attempt(rules);
    send('lost', first);
    expect(send(end, second)).toBeDefined();
    expect(fates()[0]).toBe(fate);
  });

  test('a 200 that can hold a refusal is accepted only once the tool has gone on', () => {
    const mutation = { url: '/graphql', body: { query: 'mutation { close }' } };
    const after = (next?: Shape) => {
      const { send, fates } = attempt();
      send(200, mutation);
      if (next) send(422, next);
      return fates()[0];
    };
    expect(after()).toBe('answered');
    expect(after({ url: 'https://mail.example.com/send' })).toBe('accepted');
    expect(after({ method: 'GET', url: '/issues/7' })).toBe('accepted');
    expect(after({ url: 'https://sentry.example.com/api/1/envelope/' })).toBe('answered');
  });

  test('a refusal of another write speaks for that one, and not for a 200 beside it', () => {
    const mutation = { url: '/graphql', body: { query: 'mutation { close }' } };
    for (const url of ['/emails', '/graphql']) {
      const { log, send, fates } = attempt();
      const other = send('open', { url, body: 'other' })!;
      send(200, mutation);
      log.answered(other, { status: 404 });
      expect(fates()).toEqual(['refused', 'accepted']);
    }
    const retried = attempt();
    for (const end of [429, 200]) retried.send(end, mutation);
    expect(retried.fates()).toEqual(['not_taken', 'answered']);
  });

  test('a lost write is not settled by a resend whose 200 may hold a refusal', () => {
    const mutation = keyed('a', { url: '/graphql', body: { query: 'mutation { close }' } });
    const { send, fates } = attempt();
    for (const end of ['lost', 200] as const) send(end, mutation);
    expect(fates()).toEqual(['in_flight', 'answered']);
  });

  test('an inner call is a write, in its place among the requests', () => {
    const { log, send, fates } = attempt();
    send(200);
    const end = log.beginCall();
    send(422);
    expect(fates()).toEqual(['accepted', 'in_flight', 'refused']);
    end('unsure');
    expect(fates()).toEqual(['accepted', 'unsure', 'refused']);
  });

  test('of thousands of writes few are kept, and the one in doubt is among them', () => {
    const { log, send, fates } = attempt();
    for (let body = 0; body < 3000; body++) send(body === 1500 ? 502 : 201, { body });
    expect(fates().length).toBeLessThan(100);
    expect(fates()).toContain('unsure');
    expect(log.kept()).toHaveLength(20);
    expect(log.kept()).toContainEqual({ method: 'POST', host: 'api.example.com', status: 502 });
  });

  test('a request ID is kept only if it looks like one', () => {
    const idIn = (value: string) => requestIdIn((name) => (name === 'x-request-id' ? value : undefined));
    expect(['req_8f:2', 'Bearer token', 'x'.repeat(129)].map(idIn)).toEqual(['req_8f:2', undefined, undefined]);
  });
});

describe('the table of reads', () => {
  const signed = { authorization: 'AWS4-HMAC-SHA256 Credential=key' };
  const graphql = (query: string, more?: object): Shape => ({ url: '/graphql', body: { query, ...more } });
  const TABLE: Record<Purpose, Shape[]> = {
    telemetry: [
      { url: '/v1/traces', body: '{"resourceSpans":[]}' },
      { url: 'https://o1.ingest.sentry.io/api/42/envelope/' },
      { url: 'https://api.smith.langchain.com/runs/multipart' },
    ],
    read: [
      { url: 'https://oauth2.googleapis.com/token', body: 'grant_type=refresh_token' },
      { url: 'https://login.microsoftonline.com/acme/oauth2/v2.0/token' },
      { url: 'https://api.github.com/app/installations/7/access_tokens' },
      { url: 'https://api.notion.com/v1/search' },
      { url: '/auth/login', body: { user: 'shop', password: 'planted' } },
      { url: '/orders/_search' },
      { url: 'https://api.intercom.io/contacts/search' },
      { url: 'https://connect.squareup.com/v2/orders/search' },
      { url: 'https://production.plaid.com/accounts/get' },
      { url: 'https://api.openai.com/v1/chat/completions' },
      { url: '/v1/responses', body: { model: 'small' } },
      { url: '/v1/messages', headers: { 'anthropic-version': '2023-06-01' } },
      { url: '/v1beta/models/small:generateContent' },
      { url: 'https://slack.com/api/conversations.history' },
      { url: 'https://slack.com/api/users.lookupByEmail' },
      { url: '/', headers: { 'x-amz-target': 'DynamoDB_20120810.GetItem' } },
      { url: '/', headers: signed, body: 'Action=DescribeInstances&Version=2016-11-15' },
      graphql('{ viewer { id } }'),
      graphql('query Order($id: ID!) { order(id: $id) { id } }', { variables: { id: 7 } }),
      { url: '/mcp', body: { jsonrpc: '2.0', id: 1, method: 'tools/list' } },
    ],
    write_with_verdict: [
      graphql('mutation { close }'),
      graphql('query A { id } mutation B { close }', { operationName: 'B' }),
      graphql('{ id }', { documentId: 'saved' }),
      { ...graphql('{ id }'), cut: true },
      { url: '/graphql', body: [{ query: '{ id }' }, { query: 'mutation { close }' }] },
      { url: '/graphql', body: { extensions: { persistedQuery: { sha256Hash: 'ab' } } } },
      { url: 'https://slack.com/api/chat.postMessage' },
      { url: '/mcp', body: { jsonrpc: '2.0', id: 1, method: 'tools/call' } },
      { url: '/v2/pipeline', body: { requests: [] } },
    ],
    write: [
      { url: '/v1/messages', body: { to: 'ada' } },
      { url: '/v1/responses', body: { survey: 7 } },
      { url: '/v1/responses', body: { model: 'small', tools: [{ type: 'mcp' }] } },
      { url: '/v1/logs', body: { entry: 'Called the customer' } },
      { url: '/v1/tokens', body: 'card=4242' },
      { url: '/users/7/token' },
      { url: '/auth/login', body: { sendLinkTo: 'ada@example.com' } },
      { url: '/saved/search' },
      { url: '/api/saved_objects/search' },
      { url: '/queries', body: { query: 'query Sales { total }', name: 'Sales' } },
      { url: '/search', method: 'PUT' },
      { url: '/oauth/token', method: 'DELETE' },
      { url: '/', headers: { 'x-amz-target': 'DynamoDB_20120810.PutItem' } },
      { url: '/', headers: { 'x-amz-target': 'AWSStepFunctions.GetActivityTask' } },
      { url: '/', body: 'Action=GetPaid' },
    ],
  };
  for (const [purpose, shapes] of Object.entries(TABLE)) {
    test.each(shapes)(`${purpose}: %j`, (shape) => expect(purposeOf(request(shape))).toBe(purpose));
  }

  test('`harmless` adds to the reads, but not by throwing or by a promise', () => {
    const fatesWith = (harmless: () => unknown) => {
      const { send, fates } = attempt({ harmless: harmless as () => boolean });
      send(500);
      return fates();
    };
    expect(fatesWith(() => true)).toEqual([]);
    expect(fatesWith(async () => false)).toEqual(['unsure']);
    expect(fatesWith(() => JSON.parse('{'))).toEqual(['unsure']);
  });
});

describe('resends', () => {
  const goesAfter = (end: End, first: Shape, second: Shape, at = 0) => {
    const { send } = attempt();
    send(end, first);
    return send(200, second, at) !== undefined;
  };
  const form = (boundary: string, text: string): Shape => ({
    headers: { 'content-type': `multipart/form-data; boundary=${boundary}` },
    body: `--${boundary}\r\nContent-Disposition: form-data; name="text"\r\n\r\n${text}\r\n--${boundary}--`,
  });
  const unread = (length: number): Shape => ({ headers: { 'content-length': String(length) }, cut: true });
  const long = (start: string): Shape => ({ body: start.padEnd(BODY_LIMIT, '.'), cut: true });
  const rpc = (id: number, to: string): Shape => ({ body: { jsonrpc: '2.0', id, method: 'send', params: { to } } });

  test.each<[string, Shape, Shape]>([
    ['is identical', { body: { to: 'ada' } }, { body: { to: 'ada' } }],
    ['has a new key', keyed('a'), keyed('b')],
    ['has only a tracing ID in common', { headers: { 'x-request-id': 'a' } }, { headers: { 'x-request-id': 'a' } }],
    ['is stamped anew', { body: { to: 'ada', timestamp: 9 } }, { body: { to: 'ada', timestamp: 10 } }],
    ['is signed anew in its form', { body: 'to=ada&oauth_nonce=a' }, { body: 'to=ada&oauth_nonce=bb' }],
    ['is signed anew in its query', { url: '/send?to=ada&signature=a' }, { url: '/send?to=ada&signature=b' }],
    ['has a new boundary', form('one', 'Hi'), form('another', 'Hi')],
    ['has a new JSON-RPC number', rpc(9, 'ada'), rpc(10, 'ada')],
    ['cannot be read, and is as long', unread(5), unread(5)],
    ['is alike as far as it is read', long('a'), long('a')],
  ])('a request that %s is stopped after a lost reply', (_, first, second) => {
    expect(goesAfter('lost', first, second)).toBe(false);
  });

  test.each<[string, Shape, Shape]>([
    ['has the same key', keyed('a'), keyed('a')],
    ['has another body of the same length', { body: { to: 'ada' } }, { body: { to: 'bob' } }],
    ['has another ID', { body: { id: 1 } }, { body: { id: 2 } }],
    ['has another path', { url: '/orders/1' }, { url: '/orders/2' }],
    ['has another query', { url: '/send?to=ada' }, { url: '/send?to=bob' }],
    ['has another form', form('one', 'Hi'), form('one', 'Ho')],
    ['has other JSON-RPC parameters', rpc(9, 'ada'), rpc(10, 'bob')],
    ['cannot be read, and is longer', unread(5), unread(6)],
    ['is long and begins differently', long('a'), long('b')],
    ['is a DELETE', { method: 'DELETE' }, { method: 'DELETE' }],
  ])('a request that %s goes after a lost reply', (_, first, second) => {
    expect(goesAfter('lost', first, second)).toBe(true);
  });

  test.each<End>([201, 422, 429, 'never left'])('an identical request goes after %s', (end) => {
    expect(goesAfter(end, {}, {})).toBe(true);
  });

  test('an identical request goes beside one that has just begun, and not beside one that is overdue', () => {
    expect([PATIENCE_MS - 1, PATIENCE_MS].map((at) => goesAfter('open', {}, {}, at))).toEqual([true, false]);
    expect(goesAfter('open', { body: 1 }, { body: 2 }, PATIENCE_MS)).toBe(true);
  });

  test('an overdue write is not sent under a new key because its own key was answered "in use"', () => {
    const { send } = attempt();
    send('open', keyed('a'));
    expect(send(409, keyed('a'), PATIENCE_MS)).toBeDefined();
    expect(send(200, keyed('b'), PATIENCE_MS)).toBeUndefined();
  });

  test('a resend is stopped after the attempt has ended, but not for ever', () => {
    const { log, send } = attempt();
    send(500);
    log.end(0);
    expect(send(200, {}, AFTERMATH_MS)).toBeUndefined();
    expect(send(200, {}, AFTERMATH_MS + 1)).toBeDefined();
  });

  test('with more doubts than can be remembered, none is sent again', () => {
    const { send } = attempt();
    for (let id = 0; id <= MAX_REMEMBERED; id++) send(500, { url: `/orders/${id}` });
    expect([0, MAX_REMEMBERED].map((id) => send(200, { url: `/orders/${id}` }))).toEqual([undefined, undefined]);
  });

  test('in any batch, a keyless write is stopped exactly if the same one was left in doubt', () => {
    const step = fc.tuple(fc.nat(3), fc.constantFrom<End>(201, 422, 429, 500, 'lost', 'never left'));
    const property = fc.property(fc.array(step, { maxLength: 40 }), (steps) => {
      const { send, fates } = attempt();
      const inDoubt = new Set<number>();
      for (const [to, end] of steps) {
        expect(send(end, { body: { to } }) === undefined).toBe(inDoubt.has(to));
        if (end === 500 || end === 'lost') inDoubt.add(to);
      }
      expect(fates().filter((fate) => fate === 'unsure')).toHaveLength(inDoubt.size);
    });
    fc.assert(property, { seed: 1 });
  });
});
