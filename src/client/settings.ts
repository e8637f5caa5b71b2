import pino, { type Logger } from 'pino';
import { z } from 'zod';
import { OncewardError, parse } from '../domain/errors';
import { resolveTemporal, type TemporalOptions, type TemporalSettings } from './temporal/settings';

export type { TemporalOptions };

/** Each option overrides the environment variable that it names. One that is not listed here is refused. */
export interface ClientOptions {
  /** The URL of the PostgreSQL database that holds the ledger. The default is `DATABASE_URL`. */
  databaseUrl?: string;
  /** The most connections to open to PostgreSQL. The default is `ONCEWARD_POOL_SIZE`, or else 10. */
  poolSize?: number;
  /**
   * How to reach Temporal. The default comes from Temporal's own `TEMPORAL_*` variables and profiles.
   * With `false` the client needs PostgreSQL alone, and a restore of the ledger may go unnoticed.
   */
  temporal?: TemporalOptions | false;
  /**
   * Whether a call that waits takes its operation's steps in this process, in place of a worker. The default is `false`,
   * or `true` with `temporal: false`.
   */
  inline?: boolean;
  /**
   * Whether wrapped tools only run and are recorded, so that `observed` can show what the guard would have done.
   * Actions are guarded all the same. The default is `false`.
   */
  observe?: boolean;
  /** The Temporal task queue to use. The default is `ONCEWARD_TASK_QUEUE`, or else the ledger's own queue. */
  taskQueue?: string;
  /** Whether to create or upgrade the schema at start. The default is `true`; `false` leaves it to `onceward migrate`. */
  migrate?: boolean;
  /** A pino logger. By default, warnings and errors go to standard error. */
  logger?: Logger;
}

/** The options, with the environment and the defaults filled in. They can be passed as options again. */
export interface Settings {
  databaseUrl: string;
  poolSize: number;
  temporal: TemporalSettings | false;
  inline: boolean;
  observe: boolean;
  /** Left out, it is the ledger's own, which is not known until the ledger is open. */
  taskQueue?: string;
  migrate: boolean;
  logger: Logger;
}

/** The settings of a process that cannot do without Temporal. */
export type SettingsWithTemporal = Settings & { temporal: TemporalSettings };

const DEFAULT_POOL_SIZE = 10;

const WHOLE_NUMBER = 'expected a whole number, 1 or more';
const poolSizeSchema = z.int(WHOLE_NUMBER).min(1, WHOLE_NUMBER);
const checkedElsewhere = z.unknown().optional();

const tlsSchema = z.strictObject({
  serverNameOverride: checkedElsewhere,
  serverRootCACertificate: checkedElsewhere,
  verificationServerNames: checkedElsewhere,
  clientCertPair: checkedElsewhere,
});

// Strict, because an option that is ignored looks as if it worked: with `dataConverter`, as if data were encrypted.
const optionsSchema = z.strictObject({
  databaseUrl: z.string().nullish(),
  poolSize: poolSizeSchema.nullish(),
  inline: z.boolean().nullish(),
  observe: z.boolean().nullish(),
  temporal: z.preprocess(
    (value) => (value === false ? undefined : value),
    z
      .strictObject({
        address: z.string().nullish(),
        namespace: z.string().nullish(),
        apiKey: z.string().nullish(),
        tls: z.union([z.boolean(), tlsSchema], 'expected true, false or a TLS config').nullish(),
        metadata: z.record(z.string(), z.string()).nullish(),
      })
      .nullish(),
  ),
  taskQueue: z.string().nullish(),
  migrate: z.boolean().nullish(),
  logger: checkedElsewhere,
  // A worker's options.
  actions: checkedElsewhere,
  onSettled: checkedElsewhere,
  onNeedsPerson: checkedElsewhere,
  // The proxy's rules.
  tools: checkedElsewhere,
});

/** Throws `invalid_input`, naming the option, if one is unknown or has the wrong type. */
export function checkOptions(options: unknown, subject = 'options'): void {
  parse(optionsSchema, options, subject);
}

export function resolveSettings(options: ClientOptions): Settings {
  checkOptions(options);
  return {
    databaseUrl: checkDatabaseUrl(options.databaseUrl ?? variable('DATABASE_URL')),
    poolSize: options.poolSize ?? poolSizeFromEnvironment(),
    temporal: options.temporal !== false && resolveTemporal(options.temporal ?? {}),
    // Without Temporal there may be no worker, and one that there is looks for work only once a second.
    inline: options.inline ?? options.temporal === false,
    observe: options.observe ?? false,
    taskQueue: options.taskQueue ?? variable('ONCEWARD_TASK_QUEUE'),
    migrate: options.migrate ?? true,
    logger: options.logger ?? pino({ name: 'onceward', level: 'warn' }, process.stderr),
  };
}

/**
 * A client calls no hook, and one that it ignored would look as if it paged people. With Temporal there is a worker
 * anyway, so its whole config, actions and all, may be given to a client too.
 */
export function refuseHooks(options: ClientOptions): void {
  const given = options as z.input<typeof optionsSchema>;
  const hook = (['onSettled', 'onNeedsPerson'] as const).find((name) => given[name] !== undefined);
  if (!hook || (options.temporal !== false && given.actions !== undefined)) return;
  const advice = 'Give it to createWorker, which needs no Temporal with temporal: false';
  throw new OncewardError('invalid_input', `Invalid options: ${hook}: a client calls no hooks. ${advice}`);
}

export function requireTemporal(settings: Settings, who: string): SettingsWithTemporal {
  const { temporal } = settings;
  if (temporal) return { ...settings, temporal };
  throw new OncewardError('invalid_input', `Invalid options: temporal: ${who} cannot run without Temporal`);
}

/** A blank variable counts as unset. */
function variable(name: string): string | undefined {
  return process.env[name]?.trim() || undefined;
}

function poolSizeFromEnvironment(): number {
  return parse(poolSizeSchema, Number(variable('ONCEWARD_POOL_SIZE') ?? DEFAULT_POOL_SIZE), 'ONCEWARD_POOL_SIZE');
}

function checkDatabaseUrl(url: string | undefined): string {
  if (url && /^(postgres(ql)?:\/\/|socket:|\/)/.test(url)) return url;
  throw new OncewardError(
    'invalid_input',
    url
      ? 'DATABASE_URL is not a PostgreSQL URL: write it as postgres://user:password@host:5432/database.'
      : 'DATABASE_URL is not set: set it to a PostgreSQL URL. For a local one, run `onceward dev`, and start this program with --env-file=.onceward/env.',
  );
}
