import type { TLSConfig } from '@temporalio/client';
import { messageOf, OncewardError } from '../../domain/errors';
import { loadClientConfigProfile, toClientOptions, type ClientConfigProfile } from './envconfig';

/** How to reach Temporal. A field that is left out comes from its variable, or else from Temporal's profile. */
export interface TemporalOptions {
  /** The server's `host:port`. The default is `TEMPORAL_ADDRESS`, or else `localhost:7233`. */
  address?: string;
  /** The namespace that holds the workflows. The default is `TEMPORAL_NAMESPACE`, or else `default`. */
  namespace?: string;
  /** An API key, which also turns TLS on. The default is `TEMPORAL_API_KEY`. */
  apiKey?: string;
  /** Whether to use TLS, or its certificates. The default comes from `TEMPORAL_TLS` and `TEMPORAL_TLS_*`. */
  tls?: TLSConfig | boolean;
  /** Headers to send with every call. The default comes from `TEMPORAL_GRPC_META_*`. */
  metadata?: Record<string, string>;
}

export type TemporalSettings = TemporalOptions & { address: string; namespace: string };

export function resolveTemporal(options: TemporalOptions): TemporalSettings {
  // With nothing left to fill in, a mistake in the environment must not matter. The test kit's own server relies on it.
  const complete = [options.address, options.namespace, options.apiKey, options.tls, options.metadata].every(
    (value) => value !== undefined,
  );
  const profile = complete ? {} : readProfile();
  const apiKey = options.apiKey ?? profile.apiKey;
  return {
    address: options.address ?? profile.address ?? 'localhost:7233',
    namespace: options.namespace ?? profile.namespace ?? 'default',
    apiKey,
    tls: options.tls ?? readTls({ ...profile, apiKey }),
    metadata: options.metadata ?? profile.grpcMeta,
  };
}

/** What Temporal's `Connection` and `NativeConnection` both take. */
export function connectionOptions({ namespace, ...options }: TemporalSettings): Omit<TemporalSettings, 'namespace'> {
  // Temporal Cloud routes a call that has an API key by this header.
  return { ...options, metadata: { ...options.metadata, 'temporal-namespace': namespace } };
}

/** The address that the variables or the profile give. Envconfig's own types are not installed with the package. */
export const configuredAddress = (): string | undefined => readProfile().address;

/** Temporal's variables, on top of the profile that they name. */
function readProfile(): ClientConfigProfile {
  const variables = readVariables();
  // Someone's default profile is often for Temporal Cloud. Read unasked, it would send that API key to whichever
  // server TEMPORAL_ADDRESS names, and move a program that names none off localhost.
  const disableFile = !variables.TEMPORAL_PROFILE && !variables.TEMPORAL_CONFIG_FILE;
  try {
    return loadClientConfigProfile({ overrideEnvVars: variables, disableFile });
  } catch (error) {
    // A syntax error goes on to quote the file, which may hold an API key.
    const [reason] = messageOf(error).split('\n');
    const suspects = disableFile ? 'the TEMPORAL_* variables' : 'TEMPORAL_PROFILE and the config file';
    refuse(`Temporal's settings cannot be read (${reason}): check ${suspects}.`);
  }
}

/** Envconfig takes values as they are. A secret's file often ends in a newline, and Compose passes unset as blank. */
function readVariables(): Record<string, string> {
  const variables: Record<string, string> = {};
  for (const [name, raw = ''] of Object.entries(process.env)) {
    const value = raw.trim();
    // A blank header has a meaning: it removes the profile's.
    if (value !== '' || name.startsWith('TEMPORAL_GRPC_META_')) variables[name] = value;
  }
  if (variables.TEMPORAL_TLS) {
    // Envconfig reads anything but `true` and `1` as false, so `TRUE` or `yes` would send the API key in the clear.
    variables.TEMPORAL_TLS = variables.TEMPORAL_TLS.toLowerCase();
    if (!['true', 'false', '1', '0'].includes(variables.TEMPORAL_TLS)) refuse('TEMPORAL_TLS must be true or false.');
  }
  return variables;
}

function readTls(profile: ClientConfigProfile): TLSConfig | boolean {
  const { disabled, clientCert, clientKey } = profile.tls ?? {};
  // Envconfig would drop half a pair in silence.
  if (!disabled && Boolean(clientCert) !== Boolean(clientKey)) {
    refuse(
      'Set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither. The same goes for a profile.',
    );
  }
  try {
    return toClientOptions(profile).connectionOptions.tls ?? false;
  } catch (error) {
    refuse(`A TLS file for Temporal cannot be read (${messageOf(error)}): check TEMPORAL_TLS_*_PATH or the profile.`);
  }
}

function refuse(message: string): never {
  throw new OncewardError('invalid_input', message);
}
