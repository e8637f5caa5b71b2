import { setImmediate } from 'node:timers/promises';
import type { Identity } from '../../domain/admission/identity';
import { termsOf } from '../../domain/search';
import type { Queryable } from '../database';
import type { Envelope } from '../requests';
import type { UnreadOperation } from './unread';

type NameKind = Parameters<Identity['name']>[0];

interface Term {
  term: string;
  seq: number;
  tenant: string;
  hashedName?: NameKind;
}

/** Tenants to hash a search for before the process's other work gets a turn. */
const TENANTS_AT_ONCE = 2000;

const STORE = `
  with given as (select * from json_to_recordset($1) as given(term uuid, seq bigint, tenant text, "hashedName" text)),
  term as (insert into onceward.terms select term, seq, "hashedName" from given on conflict do nothing)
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
  const { seq, tenant, subjects, conversation, request } = operation;
  if (operation.envelope === null) return [];
  const envelope = JSON.parse(operation.envelope) as Envelope;
  const terms: Term[] = termsOf(envelope).map((term) => ({ term: hashTerm(identity, term), seq, tenant }));

  // Of these, 0.1 kept only the hashes.
  if (!envelope.subjects) for (const term of subjects ?? []) terms.push({ term, seq, tenant, hashedName: 'subject' });
  if (conversation && !envelope.conversationId)
    terms.push({ term: conversation, seq, tenant, hashedName: 'conversation' });
  if (request && !envelope.requestId) terms.push({ term: request, seq, tenant, hashedName: 'request' });
  return terms;
}

/** What 0.1 would have stored for any of these texts, in each tenant that still has such operations. */
export async function hashedNames(
  db: Queryable,
  identity: Identity,
  spellings: string[],
  tenant?: string,
): Promise<string[]> {
  const rows = await db.query<{ tenant: string; kinds: NameKind[] }>(
    `select tenant, json_agg(kind) as kinds from onceward.hashed_names
     where count > 0 and ($1::text is null or tenant = $1) group by tenant`,
    [tenant],
  );
  const hashes: string[] = [];
  for (const [index, row] of rows.entries()) {
    for (const kind of row.kinds) hashes.push(...spellings.map((text) => identity.name(kind, row.tenant, text)));
    if ((index + 1) % TENANTS_AT_ONCE === 0) await setImmediate();
  }
  return hashes;
}
