import { areAlike, areApart, isStoppedBy } from '../../src/domain/admission/apart';
import { identifiersIn, identifiersLike, MOST_IDENTIFIERS } from '../../src/domain/admission/identifiers';
import { Identity } from '../../src/domain/admission/identity';
import { MAX_BYTES, MAX_DEPTH } from '../../src/domain/json';

const identity = new Identity('secret');
const about = (input: unknown) => identifiersIn(input).identifiers.map((one) => identity.identifier(one));
const valuesIn = (input: unknown) => identifiersIn(input).identifiers.map(({ value }) => value);
const apart = (a: unknown, b: unknown) => areApart(about(a), about(b));
const alike = (a: unknown, b: unknown) => areAlike(about(a), about(b));

describe('what is an identifier', () => {
  test.each(['id', 'orderId', 'orderID', 'order_id', 'order-id', 'issue_number', 'invoiceNo', 'userUuid', 'ids'])(
    'the value of %s',
    (field) => expect(valuesIn({ [field]: 1042 })).toEqual(['1042']),
  );

  test.each(['amount', 'paid', 'valid', 'grid', 'casino', 'title'])('not that of %s', (field) => {
    expect(valuesIn({ [field]: 1042 })).toEqual([]);
  });

  test('an address or a phone number in any field, but not in prose', () => {
    expect(valuesIn({ who: 'ada@example.com', how: '+44 7700 900123' })).toEqual(['ada@example.com', '0900123']);
    expect(valuesIn({ body: 'Write to ada@example.com or call +44 7700 900123' })).toEqual([]);
    expect(valuesIn({ to: 1767225600, amount: '12345678', date: '2027-01-04' })).toEqual([]);
  });

  test('at any depth, and in lists', () => {
    let input: unknown = { lines: [{ itemId: 1 }, { itemIds: [2, '3,4'] }] };
    for (let depth = 5; depth < MAX_DEPTH; depth++) input = { inner: input };
    expect(valuesIn(input)).toEqual(['1', '2', '3', '4']);
  });

  test.each(['from', 'replyTo', 'reply_to', 'sender', 'fromEmail'])(
    'the sender in %s is only an address to erase',
    (field) => {
      expect(identifiersIn({ [field]: { email: 'shop@example.com', id: 7 } })).toEqual({
        identifiers: [],
        addresses: ['shop@example.com'],
      });
    },
  );

  test.each(['requestId', 'idempotency_key', 'nonce', 'transactionId', 'externalId', 'client_order_id', 'trace_id'])(
    'so is %s, which a model may make up',
    (field) => expect(valuesIn({ [field]: 'a1', orderId: 5 })).toEqual(['5']),
  );

  test('an empty value, a flag and a null are none', () => {
    expect(valuesIn({ id: '', orderId: null, userId: true, teamId: '--', ids: [] })).toEqual([]);
  });
});

describe('two calls', () => {
  test.each<[string, unknown, unknown]>([
    ['orderId', 1042, '#1042'],
    ['orderId', 1042, 'ORD-1042'],
    ['orderId', 1042, 'ord001042'],
    ['orderId', 1042, '1,042'],
    ['orderId', 1042, '1042.0'],
    ['orderId', 1042, '1042 (Ada)'],
    ['orderId', 1042, '１０４２'],
    ['orderId', 1042, 'https://shop.example.com/orders/1042?tab=items'],
    ['invoiceId', 'INV-2024-001', 'inv2024001'],
    ['customerId', 'cus_Nf8aK2', 'Nf8aK2'],
    ['pageId', '1F2E3D4C-0000-4000-8000-ABCDEFABCDEF', 'https://example.com/Plan-1f2e3d4c000040008000abcdefabcdef'],
    ['to', 'ada@example.com', 'Ada <ADA@example.com>'],
    ['to', 'ada@example.com', 'bob@example.com, Lovelace, Ada <ada@example.com>'],
    ['to', '+44 7700 900123', '07700 900123'],
    ['userId', 'ada@example.com', 'U123'],
  ])('are not apart when %s is %j and %j', (field, a, b) => {
    expect([apart({ [field]: a }, { [field]: b }), apart({ [field]: b }, { [field]: a })]).toEqual([false, false]);
  });

  test.each<[string, unknown, unknown]>([
    ['orderId', 1042, 1043],
    ['orderId', 'ORD-1042', 'ORD-2042'],
    ['customerId', 'cus_Nf8aK2', 'cus_Qx3bL9'],
    ['to', 'ada@example.com', 'ada@example.org'],
    ['to', '+44 7700 900123', '+44 7700 900124'],
  ])('are apart when %s is %j and %j', (field, a, b) => {
    expect(apart({ [field]: a, from: 'shop@example.com' }, { [field]: b, from: 'shop@example.com' })).toBe(true);
  });

  test('are apart only by a field that both have, however its name is cased', () => {
    expect(apart({ orderId: 1 }, { order_id: 2 })).toBe(true);
    expect(apart({ orderId: 1 }, { chargeId: 2 })).toBe(false);
    expect(apart({ order: { id: 1 } }, { charge: { id: 2 } })).toBe(false);
    expect(apart({ text: 'Hi', requestId: 1 }, { text: 'Hi', requestId: 2 })).toBe(false);
  });

  test('are not apart if they share an identifier, in any field', () => {
    expect(apart({ orderId: 1, customerId: 7 }, { orderId: 2, customerId: 7 })).toBe(false);
    expect(apart({ to: 'a@example.com' }, { to: 'b@example.com', cc: 'a@example.com' })).toBe(false);
  });

  test('are neither apart nor alike if nobody knows the identifiers of one, as with what 0.2 stored', () => {
    const known = about({ orderId: 1 });
    expect([areApart(null, known), areApart(known, undefined), areAlike(null, known)]).toEqual([false, false, false]);
  });

  test("are alike if all of one's identifiers are among the other's, each with a match of its own", () => {
    expect(alike({ orderId: 1042 }, { id: '#1042', customerId: 7 })).toBe(true);
    expect(alike({ id: '#1042', customerId: 7 }, { orderId: 1042 })).toBe(true);
    expect(alike({ teamId: 9, ticketId: 1 }, { teamId: 9, ticketId: 2 })).toBe(false);
    expect(alike({ teamId: 1, ticketId: 1 }, { teamId: 1, ticketId: 2 })).toBe(false);
    expect(alike({ text: 'Hi' }, { text: 'Hi', orderId: 1 })).toBe(false);
  });
});

test('a call that failed stops those behind it, but for the same tool about something else', () => {
  const mail = (to: string) => ({ tool: 'mail', about: about({ to }) });
  const behindAda = [mail('bob@example.com'), mail('ADA@example.com'), mail('bob'), { tool: 'mail' }];
  expect(behindAda.map((queued) => isStoppedBy(mail('ada@example.com'), queued))).toEqual([false, true, true, true]);
  expect(isStoppedBy(mail('ada'), mail('bob@example.com'))).toBe(false);
  expect(isStoppedBy(mail('ada@example.com'), { ...mail('bob@example.com'), tool: 'text' })).toBe(true);
});

test('typed text finds an identifier in any of its spellings', () => {
  const stored = valuesIn({ orderId: 'ORD-1042', to: 'Ada <ADA@example.com>', phone: '+44 7700 900123' });
  const found = ['#1042', 'ada@example.com', '07700 900123'].map(identifiersLike);
  expect(found).toEqual(stored.map((value) => expect.arrayContaining([value])));
});

test('a stored identifier holds neither its value nor its field', () => {
  expect(about({ recipient: 'ada@example.com' })).toEqual([expect.stringMatching(/^[\da-f]{32}:[\da-f]{8}$/)]);
});

describe('a huge input', () => {
  const other = about({ orderId: 'another' });

  test('of 1 MiB, with 95,000 keys, has a bounded number of identifiers and is apart from nothing', () => {
    const keys = Array.from(
      { length: 95_000 },
      (_, index) => `${index.toString(36).padStart(3, '0')}${index < 9000 ? '_id' : ''}`,
    );
    const input = { orderId: 1, ...Object.fromEntries(keys.map((key) => [key, 10])) };
    expect(JSON.stringify(input).length).toBeGreaterThan(MAX_BYTES * 0.85);
    expect(JSON.stringify(input).length).toBeLessThanOrEqual(MAX_BYTES);
    expect(about(input)).toHaveLength(MOST_IDENTIFIERS + 1);
    expect([areApart(about(input), other), areApart(other, about(input))]).toEqual([false, false]);
  });

  // To read the name again for each item would take many minutes.
  test.each([
    ['IDs', { ids: Array(200_000).fill(1) }, ['1']],
    ['records', Array(50_000).fill({ id: 1 }), ['1']],
    ['texts', Array(40_000).fill('abcdefgh'), []],
  ])('with a long name over a long list of %s, is read to its end', (_, held, values) => {
    expect(valuesIn({ ['k_'.repeat(250_000)]: held, orderId: 2 })).toEqual([...values, '2']);
  });

  test('is apart up to the bound, and not past it', () => {
    const orders = (length: number) => about({ orderId: Array.from({ length }, (_, index) => index) });
    expect([areApart(orders(MOST_IDENTIFIERS), other), areApart(orders(MOST_IDENTIFIERS + 1), other)]).toEqual([
      true,
      false,
    ]);
  });

  test('keeps more addresses than identifiers, so that an erasure reaches it', () => {
    const to = Array.from({ length: 30_000 }, (_, index) => `user${index}@example.com`);
    const { identifiers, addresses } = identifiersIn({ to });
    expect([identifiers.length, addresses.length]).toEqual([MOST_IDENTIFIERS + 1, 1000]);
  });
});
