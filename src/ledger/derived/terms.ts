import { setImmediate } from 'node:timers/promises';
import { valueOf } from '../../domain/admission/apart';
import type { Identity } from '../../domain/admission/identity';
import { termsOf } from '../../domain/search';
import type { Queryable } from '../connection/database';
import type { Envelope } from '../operations/requests';
import type { UnreadOperation } from './unread';

type NameKind = Parameters<Identity['name']>[0];

interface Term {
  term: string;
  seq: number;
  tenant: string;
  hashedName?: NameKind;
}

/** How many rows of `hashed_names` a search is hashed for at a time. The process's other work gets a turn in between. */
const NAMES_AT_ONCE = 500;

const STORE = `
  with given as (select * from json_to_recordset($1) as given(term uuid, seq bigint, tenant text, "hashedName" text)),
  term as (insert into onceward.terms select term, seq, tenant, "hashedName" from given on conflict do nothing)
  insert into onceward.hashed_names as n
  select tenant, "hashedName", count(distinct (term, seq)) from given where "hashedName" is not null group by 1, 2
  on conflict (tenant, kind) do update set count = n.count + excluded.count`;

/** A term as it is stored. The hash has no tenant in it, so one probe serves an operator of all tenants. */
export const hashTerm = (identity: Identity, term: string): string => identity.content({ term });

/** Makes operations searchable. A trigger deletes their terms with their requests. */
export async function storeTerms(tx: Queryable, identity: Identity, operations: UnreadOperation[]): Promise<void> {
  const terms = operations.flatMap((operation) => termsOfOperation(identity, operation));
  if (terms.length > 0) await tx.query(STORE, [JSON.stringify(terms)]);
}

function termsOfOperation(identity: Identity, operation: UnreadOperation): Term[] {
  const { seq, tenant, subjects, about, conversation, request } = operation;
  if (operation.envelope === null) return [];
  const envelope = JSON.parse(operation.envelope) as Envelope;
  const terms: Term[] = termsOf(envelope).map((term) => ({ term: hashTerm(identity, term), seq, tenant }));

  if (about) return [...terms, ...about.map((identifier) => ({ term: valueOf(identifier), seq, tenant }))];

  // Of these, 0.1 kept only the hashes.
  if (!envelope.subjects) for (const term of subjects ?? []) terms.push({ term, seq, tenant, hashedName: 'subject' });
  if (conversation && !envelope.conversationId)
    terms.push({ term: conversation, seq, tenant, hashedName: 'conversation' });
  if (request && !envelope.requestId) terms.push({ term: request, seq, tenant, hashedName: 'request' });
  return terms;
}

/** The hashes that 0.1 stored of any of these texts. Each tenant that still has such operations must be tried. */
export async function findHashedNames(
  db: Queryable,
  identity: Identity,
  spellings: string[],
  tenant?: string,
): Promise<string[]> {
  const [row] = await db.query<{ names: [NameKind, string][] | null }>(
    `select json_agg(array[kind, tenant]) as names from onceward.hashed_names
     where count > 0 and ($1::text is null or tenant = $1)`,
    [tenant],
  );
  const names = row?.names ?? [];
  const found: string[] = [];
  let hashes: string[] = [];
  async function hashFrom(start: number): Promise<string[]> {
    await setImmediate();
    const some = names.slice(start, start + NAMES_AT_ONCE);
    return some.flatMap(([kind, owner]) => spellings.map((text) => identity.name(kind, owner, text)));
  }
  // PostgreSQL looks for one lot while the next is hashed.
  for (let start = 0; start < names.length || hashes.length > 0; start += NAMES_AT_ONCE) {
    const [stored, next] = await Promise.all([storedAmong(db, hashes), hashFrom(start)]);
    found.push(...stored);
    hashes = next;
  }
  return found;
}

async function storedAmong(db: Queryable, hashes: string[]): Promise<string[]> {
  if (hashes.length === 0) return [];
  // The subquery hides the list from the planner, which would weigh each of them.
  const rows = await db.query<{ term: string }>(
    'select distinct term from onceward.terms where hashed_name is not null and term = any((select $1::uuid[])::uuid[])',
    [`{${hashes.join(',')}}`],
  );
  return rows.map(({ term }) => term);
}
