// Temporal's worker SDK is an optional peer, because it is most of an install and a wrapped tool needs none of it.
// Bundlers let a package be missing only if its `require` is in a `try`, and follow only a name that is spelt out.
/* eslint-disable @typescript-eslint/no-require-imports */
import type * as ActivitySdk from '@temporalio/activity';
import type * as ClientSdk from '@temporalio/client';
import type * as WorkerSdk from '@temporalio/worker';
import { OncewardError } from '../domain/errors';

// The client is a dependency, but must be of the peers' version: the SDK does not load beside a second copy of itself.
const PARTS = ['activity', 'client', 'testing', 'worker', 'workflow'] as const;
type Part = (typeof PARTS)[number];

/** The oldest release that is tested. The peers' own range is wider, so that no application fails to install. */
export const OLDEST_SDK = '1.16.2';

function versionOf(part: Part): string | undefined {
  try {
    if (part === 'activity') return require('@temporalio/activity/package.json').version;
    if (part === 'testing') return require('@temporalio/testing/package.json').version;
    if (part === 'worker') return require('@temporalio/worker/package.json').version;
    if (part === 'workflow') return require('@temporalio/workflow/package.json').version;
    return require('@temporalio/client/package.json').version;
  } catch {
    return undefined;
  }
}

/** The application's own version if it will do, and otherwise that of our client, so that there is one copy. */
export function sdkVersion(): string | undefined {
  const own = versionOf('worker');
  const willDo = own !== undefined && own.localeCompare(OLDEST_SDK, 'en', { numeric: true }) >= 0;
  return willDo ? own : versionOf('client');
}

/** Throws the command to run, unless a worker's packages and any others named are installed at one version. */
export function requirePeers(who: string, ...others: Part[]): void {
  const version = sdkVersion();
  const needed: Part[] = ['worker', 'workflow', 'activity', 'client', ...others];
  const lacking = needed.find((part) => versionOf(part) !== version);
  if (!lacking) return;
  const command = `npm install ${PARTS.map((part) => `@temporalio/${part}@${version}`).join(' ')}`;
  const found = versionOf(lacking) ? `is at ${versionOf(lacking)}` : 'is not installed';
  const message = `${who} needs @temporalio/${lacking} ${version}, which ${found}. Run: ${command}`;
  throw new OncewardError('invalid_input', message);
}

type Sdk = Pick<typeof WorkerSdk, 'DefaultLogger' | 'NativeConnection' | 'Runtime' | 'Worker'> &
  Pick<typeof ActivitySdk, 'ApplicationFailure' | 'Context'> &
  Pick<typeof ClientSdk, 'Client'>;

let loaded: Sdk | undefined;

export function loadSdk(who = 'A worker with Temporal'): Sdk {
  if (loaded) return loaded;
  requirePeers(who);
  try {
    const { Client } = require('@temporalio/client');
    loaded = { ...require('@temporalio/worker'), ...require('@temporalio/activity'), Client } as Sdk;
    return loaded;
  } catch (cause) {
    throw new OncewardError('unavailable', `Temporal's SDK did not load: ${(cause as Error).message}`, { cause });
  }
}
