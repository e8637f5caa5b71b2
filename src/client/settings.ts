import { readFileSync } from 'node:fs';
import type { TLSConfig } from '@temporalio/client';
import pino, { type Logger } from 'pino';
import { messageOf, OncewardError } from '../domain/errors';

export interface TemporalOptions {
  /** `TEMPORAL_ADDRESS`, else `localhost:7233`. */
  address?: string;
  /** `TEMPORAL_NAMESPACE`, else `default`. */
  namespace?: string;
  /** `TEMPORAL_API_KEY`. It turns TLS on. */
  apiKey?: string;
  /** `TEMPORAL_TLS` and the `TEMPORAL_TLS_*` certificates. */
  tls?: TLSConfig | boolean;
}

/** Each option overrides the environment variable that it names. */
export interface ClientOptions {
  /** `DATABASE_URL`. */
  databaseUrl?: string;
  temporal?: TemporalOptions;
  /** `ONCEWARD_TASK_QUEUE`, else the ledger's own default queue. */
  taskQueue?: string;
  /** `false` leaves the schema to `onceward migrate`. */
  migrate?: boolean;
  /** By default, warnings and errors go to standard error. */
  logger?: Logger;
}

export interface Settings extends Required<Omit<ClientOptions, 'temporal' | 'taskQueue'>> {
  taskQueue?: string;
  temporal: TemporalOptions & { address: string; namespace: string };
}

const env = (name: string): string | undefined => process.env[name]?.trim() || undefined;

function refuse(message: string): never {
  throw new OncewardError('invalid_input', message);
}

export function resolveSettings(options: ClientOptions): Settings {
  const databaseUrl = options.databaseUrl ?? env('DATABASE_URL');
  if (!databaseUrl) refuse('DATABASE_URL is not set: set it to a PostgreSQL URL, or run `onceward dev` to get one.');
  if (!/^(postgres(ql)?:\/\/|socket:|\/)/.test(databaseUrl)) {
    refuse('DATABASE_URL is not a PostgreSQL URL: write it as postgres://user:password@host:5432/database.');
  }
  const apiKey = options.temporal?.apiKey ?? env('TEMPORAL_API_KEY');
  return {
    databaseUrl,
    temporal: {
      address: options.temporal?.address ?? env('TEMPORAL_ADDRESS') ?? 'localhost:7233',
      namespace: options.temporal?.namespace ?? env('TEMPORAL_NAMESPACE') ?? 'default',
      apiKey,
      tls: options.temporal?.tls ?? tlsFromEnv(apiKey !== undefined),
    },
    taskQueue: options.taskQueue ?? env('ONCEWARD_TASK_QUEUE'),
    migrate: options.migrate ?? true,
    logger: options.logger ?? pino({ name: 'onceward', level: 'warn' }, process.stderr),
  };
}

// Read here because @temporalio/envconfig pins an older @temporalio/common, and two copies break `instanceof`.
function tlsFromEnv(hasApiKey: boolean): TLSConfig | boolean {
  const setting = env('TEMPORAL_TLS')?.toLowerCase();
  if (setting === 'false' || setting === '0') return false;
  if (setting !== undefined && setting !== 'true' && setting !== '1') refuse('TEMPORAL_TLS must be true or false.');

  const [crt, key, serverRootCACertificate] = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map(pem);
  if (!crt !== !key) refuse('Set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither.');
  const serverNameOverride = env('TEMPORAL_TLS_SERVER_NAME');
  if (!crt && !serverRootCACertificate && !serverNameOverride) return hasApiKey || setting !== undefined;
  return { clientCertPair: crt && key && { crt, key }, serverRootCACertificate, serverNameOverride };
}

function pem(name: string): Buffer | undefined {
  const [data, path] = [env(`TEMPORAL_TLS_${name}_DATA`), env(`TEMPORAL_TLS_${name}_PATH`)];
  if (data) return Buffer.from(data);
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    refuse(`TEMPORAL_TLS_${name}_PATH cannot be read: ${messageOf(error)}`);
  }
}
