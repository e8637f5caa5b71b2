export { finishTurn } from './delivery';
export { turnHooks } from './hooks';
export { protect } from './protect';
