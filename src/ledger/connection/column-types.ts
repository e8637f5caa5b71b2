// pg's parsers are global, and an application may replace any of them, so every statement of ours brings these.
import { types, type CustomTypesConfig } from 'pg';

type Parser = (text: string) => unknown;

// Its declared type is out of date.
const arrayParser = types.arrayParser as unknown as { create(text: string, item: Parser): { parse(): unknown[] } };

const listOf =
  (item: Parser): Parser =>
  (text) =>
    arrayParser.create(text, item).parse();

const toBoolean: Parser = (text) => text === 't';

/** The OID of each type, that of its arrays, and its parser. Any other type, `bigint` too, stays text. */
const TYPES: [number, number, Parser][] = [
  [types.builtins.BOOL, 1000, toBoolean],
  [types.builtins.INT2, 1005, Number],
  [types.builtins.INT4, 1007, Number],
  [types.builtins.INT8, 1016, String],
  [types.builtins.FLOAT8, 1022, Number],
  [types.builtins.TEXT, 1009, String],
  [types.builtins.JSON, 199, JSON.parse],
  [types.builtins.JSONB, 3807, JSON.parse],
];

const PARSERS = new Map<number, Parser>();
for (const [oid, arrayOid, parser] of TYPES) PARSERS.set(oid, parser).set(arrayOid, listOf(parser));

/** Only a caller's own connection can ask for binary results, and pg then does so for every statement. */
function refuseBinary(): never {
  throw new Error('`tx` must be a client with `binary` off');
}

export const columnTypes: CustomTypesConfig = {
  getTypeParser: (oid: number, format?: string) => (format === 'binary' ? refuseBinary : (PARSERS.get(oid) ?? String)),
};
