import { readHeaders } from '../../src/cli/headers';
import { looksLikeDatabaseUrl } from '../../src/cli/which-ledger';

const VARIABLES = { TOKEN: 'sk_1\n', WHOLE: 'Authorization: Bearer sk_1', BLANK: ' ', TWO: 'sk_1\nX-Admin: 1' };

test.each([
  'Authorization: Bearer sk_1',
  'authorization:Bearer sk_1',
  '  Authorization  :   Bearer   sk_1 ',
  '"Authorization: Bearer sk_1"',
  "'Authorization: Bearer sk_1'",
  '\\"Authorization: Bearer sk_1\\"',
  '“Authorization: Bearer sk_1”',
  'Authorization: "Bearer sk_1"',
  'Authorization: Bearer "sk_1"',
  '"Authorization": "Bearer sk_1"',
  'Authorization: Bearer ${TOKEN}',
  'Authorization: Bearer ${env:TOKEN}',
  '"Authorization: Bearer $TOKEN"',
  '${WHOLE}',
])('%s is one and the same header', (text) => {
  expect(readHeaders([text], VARIABLES)).toEqual({ authorization: 'Bearer sk_1' });
});

test('colons and dollar signs inside a value stay', () => {
  expect(readHeaders(['A: x:y', 'B: pa$TOKEN$'], VARIABLES)).toEqual({ a: 'x:y', b: 'pa$TOKEN$' });
});

test.each([
  [['Authorization Bearer sk_1'], /^--header has no colon/],
  [['Bearer sk_1:x'], /no valid name/],
  [['A: 1', 'Authorization:'], /number 2 has no value/],
  [['Authorization: Bearer '], /has no value/],
  [['A: sk_1\r\nB: 2'], /line break/],
  [['A: $TWO'], /line break/],
  [['A: sk_1…'], /printable ASCII/],
  [['A: sk_1 ${MISSING}'], /the variable MISSING, which is not set/],
  [['A: $BLANK'], /the variable BLANK, which is empty/],
  [['A: $sk_1'], /a variable, which is not set/],
  [['A: ${TOKEN'], /with no }/],
  [['A: sk_1', 'a: sk_1'], /same name/],
  [['Mcp-Session-Id: sk_1'], /must set itself/],
])('%j is refused, and not quoted', (given, message) => {
  expect(() => readHeaders(given, VARIABLES)).toThrow(message);
  expect(() => readHeaders(given, VARIABLES)).not.toThrow('sk_1');
});

test("a slip in the name DATABASE_URL is told from a server's own variables", () => {
  const slips = [
    'DATABSE_URL',
    'DATABASE_ULR',
    'database_url',
    'DATABASEURL',
    'DATABASE_URL ',
    'ONCEWARD_DATABASE_URL',
  ];
  const others = ['DATABASE_URI', 'SHOP_DATABASE_URL', 'DATABASE', 'DATABASE_USER', 'BASE_URL', 'METABASE_URL'];
  expect([...slips, ...others].filter(looksLikeDatabaseUrl)).toEqual(slips);
});
