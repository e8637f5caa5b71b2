export { fakeAction, type FakeAction, type FakeActionOptions } from './fake-action';
export { startFakeProvider, type FakeProvider } from './fake-provider';
export type { FakeProviderOptions, ProviderObject, ProviderRequest } from './fake-store';
export { faults, type Fault, type Hold } from './faults';
export { createDatabase, type Database } from './servers/database';
export { startPostgres, type PostgresServer } from './servers/postgres';
export type { ServerOptions } from './servers/process';
export { postgresBin, temporalCli } from './servers/programs';
export { startTemporal, type TemporalServer } from './servers/temporal';
