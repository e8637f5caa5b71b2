// Who is behind a request. `clientId` names an app, which all of its users may share, so they would see each other's
// calls. A token is a secret, and is replaced, after which its owner's earlier calls would hold nothing.
import { userInfo } from 'node:os';
import type { AuthInfo } from '@modelcontextprotocol/server';
import { OncewardError, parse } from '../../../domain/errors';
import { name } from '../../../domain/fields';

/** The function gives text or a whole number. The fields of `authInfo.extra` have no type, so neither has its result. */
export type ActorOption = string | ((authInfo: AuthInfo) => unknown);

/** What a transport says of a message's sender. */
export interface Sender {
  authInfo?: AuthInfo;
  /** It came over a network, so anyone may have sent it. */
  isRemote: boolean;
  sessionId?: string;
}

/** Whether each of the sender's messages may reach another process. */
export const isStateless = ({ isRemote, sessionId }: Sender): boolean => isRemote && sessionId === undefined;

/** Anything shorter is no secret, and may well be a part of a name or of an error's own wording. */
const SHORTEST_TOKEN = 16;

/** Throws if the request names nobody. No message of ours quotes what the request or the option gave. */
export function actorOf({ authInfo, isRemote }: Sender, option: ActorOption | undefined): string {
  if (typeof option === 'string') return option;
  if (!authInfo && !isRemote) return systemUser();
  if (!authInfo) throw noActor('The request has no authInfo');

  const given = option ? ask(option, authInfo) : subjectOf(authInfo);
  const id = Number.isSafeInteger(given) || typeof given === 'bigint' ? String(given) : given;
  if (typeof id !== 'string') throw noActor('The actor function gave neither text nor a whole number');
  if (withoutToken(id, authInfo) !== id) throw noActor('The actor holds the token, which must not be stored');
  return parse(name, id, 'actor');
}

export function withoutToken(text: string, authInfo: AuthInfo | undefined): string {
  const token = authInfo?.token ?? '';
  return token.length >= SHORTEST_TOKEN ? text.replaceAll(token, '[redacted]') : text;
}

function ask(option: Exclude<ActorOption, string>, authInfo: AuthInfo): unknown {
  try {
    return option(authInfo);
  } catch {
    throw noActor('The actor function threw');
  }
}

/** A subject is unique only among those of its issuer. */
function subjectOf({ extra }: AuthInfo): string {
  const subject = extra?.sub ?? extra?.userId;
  if (!Number.isSafeInteger(subject) && !name.safeParse(subject).success) {
    throw noActor("The request's authInfo.extra has no sub or userId");
  }
  return typeof extra?.iss === 'string' ? `${extra.iss}#${subject}` : String(subject);
}

/** A container's user may have a number and no name. */
function systemUser(): string {
  try {
    return userInfo().username;
  } catch {
    return `user ${process.getuid?.()}`;
  }
}

const noActor = (problem: string): OncewardError => new OncewardError('invalid_input', `${problem}.`);
