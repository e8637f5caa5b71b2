import './require-sdk';

export { proxyActions } from './actions';
