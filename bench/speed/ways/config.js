import pino from 'pino';
import { actionsAt } from './actions.js';

export default { actions: actionsAt(process.env.PROVIDER_URL), logger: pino({ level: 'error' }, process.stderr) };
