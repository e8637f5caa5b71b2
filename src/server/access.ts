import type { Token } from '../ledger/tokens';
import type { Actor } from '../domain/action/definition';
import { Problem } from './problem';
import type { Exchange, Service } from './service';

export async function authenticate({ client }: Service, c: Exchange): Promise<Token> {
  const [, secret] = /^bearer +(\S+)$/i.exec(c.req.header('authorization') ?? '') ?? [];
  if (!secret) {
    throw new Problem(401, 'Send the header Authorization: Bearer TOKEN. `onceward token create` makes one.');
  }
  const token = await client.tokens.check(secret);
  if (!token) throw new Problem(401, 'This token is unknown or revoked.');
  return token;
}

export function requireOperator({ role }: Token): void {
  if (role !== 'operator') throw new Problem(403, 'This needs an operator token, and this one is an agent token.');
}

/** The tenant in whose name a token starts operations. */
export function tenantOf({ tenant }: Token): string {
  if (tenant !== null) return tenant;
  throw new Problem(403, 'A token for all tenants cannot start operations. Create one with --tenant.');
}

/** The actor of a call. Nothing proves who the end user is, so `authorize` also sees which token named them. */
export function actorOf({ name }: Token, user?: Actor): Actor {
  return user === undefined ? name : { token: name, user };
}

/** In whose name a call is made. One that names no end user may be for any of the token's. */
export function callerOf(token: Token, user?: Actor): { tenant: string; actor: Actor; isForAnyone: boolean } {
  return { tenant: tenantOf(token), actor: actorOf(token, user), isForAnyone: user === undefined };
}

/** Whether a token of this name made the operation that has this actor, for itself or for an end user. */
export function isActorOf({ name }: Token, actor: Actor | undefined): boolean {
  return actor === name || (typeof actor === 'object' && actor?.token === name);
}

/** The filter that keeps a list within the token's tenant. Only a token for all tenants may choose one. */
export function scopeOf(token: Token, wanted?: string): { tenant?: string } {
  requireOwnTenant(token, wanted);
  const tenant = token.tenant ?? wanted;
  return tenant === undefined ? {} : { tenant };
}

/** A request that names another tenant is refused. Ignoring the name would act in a tenant that the caller did not mean. */
export function requireOwnTenant({ tenant }: Token, named: unknown): void {
  if (named === undefined || tenant === null || named === tenant) return;
  throw new Problem(403, `The tenant comes from the token, and this one is for ${tenant}.`);
}
