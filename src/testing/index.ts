export { checkAction } from './check/check-action';
export { CheckFailedError } from './check/report';
export { createTestEnvironment, type TestEnvironment } from './environment';
export { fakeAction, type FakeAction } from './fake-action';
export { startFakeProvider, type FakeProvider } from './fake-provider';
export { startFaultProxy, type FaultProxy } from './fault-proxy';
export { faults } from './faults';
export { startSocketProxy } from './socket-proxy';
