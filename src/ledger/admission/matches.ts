import { toIdentifier } from '../../domain/action/receipt';
import type { Reading } from '../../domain/search';
import { findHashedNames, hashTerm } from '../derived/terms';
import type { Ledger } from '../ledger';
import type { Bind } from '../connection/parameters';

/** A condition on `onceward.operations o` that one index can answer. */
export type Match = (bind: Bind) => string;

/** The ways in which an operation can match a search. */
export async function matchesFor({ database, identity }: Ledger, reading: Reading, tenant?: string): Promise<Match[]> {
  const { terms, identifiers, ids, spellings, operationId } = reading;
  const hashes = await findHashedNames(database, identity, spellings, tenant);
  return [
    ...terms.map((term) => hasTerm(hashTerm(identity, term), tenant)),
    ...identifiers.map((value) => hasTerm(identity.identifierValue(value), tenant)),
    ...ids.map(hasIdentifier),
    ...(hashes.length > 0 ? [hasAnyTerm(hashes)] : []),
    ...(operationId ? [idStartsWith(operationId)] : []),
  ];
}

// A join, so that a target which half the ledger shares is read only as far as the page goes. Its index has the tenant
// too, so that passing over other tenants' operations reads none of them.
function hasTerm(term: string, tenant?: string): Match {
  return (bind) => `exists (select from onceward.terms t where t.term = ${bind(term)} and t.seq = o.seq
    ${tenant === undefined ? '' : `and t.tenant = ${bind(tenant)}`})`;
}

function hasAnyTerm(terms: string[]): Match {
  return (bind) => `o.seq = any(array(select seq from onceward.terms where term = any(${bind(terms)})))`;
}

function idStartsWith(start: string): Match {
  return (bind) => `o.id >= ${bind(start)} and o.id < ${bind(`${start}g`)}`;
}

/**
 * Finds an ID in any letter case with the index that has its exact text. It spells the ID a character at a time, in
 * both cases, and follows only the spellings with which some stored ID begins.
 */
function hasIdentifier(id: string): Match {
  const characters = [...(toIdentifier(id) as string)];
  const choices = characters.map((one) => [...new Set([one, one.toLowerCase(), one.toUpperCase()])]);
  return (bind) => `o.id = any(array(
    with recursive spelling(start, length) as (
      select '' collate "C", 0
      union all
      select start || choice, length + 1
      from spelling, jsonb_array_elements_text(${bind(JSON.stringify(choices))}::jsonb -> length) as choice
      where starts_with((select min(value) from onceward.identifiers where value >= start || choice), start || choice)
    )
    select operation_id from onceward.identifiers
    where value = any(array(select start from spelling where length = ${characters.length}))))`;
}
