import { require } from 'tsx/cjs/api';

// The tests count round trips with the same relay.
export const { startRelay } = require('../../test/support/round-trips.ts', import.meta.url);
