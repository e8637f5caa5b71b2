import pino from 'pino';
import { fakeAction } from '../../../src/testing/fake-action';

const url = process.env.PROVIDER_URL!;
console.log('noise from the config');
const logger = pino();

export default {
  actions: [
    fakeAction({ url, contract: 'none', prepare: () => logger.info('noise from an action') }),
    fakeAction({ url, contract: 'none', name: 'keyed', key: ({ target }) => target }),
  ],
};
