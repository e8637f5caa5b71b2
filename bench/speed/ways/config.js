import { actionsAt } from './actions.js';

export default { actions: actionsAt(process.env.PROVIDER_URL) };
