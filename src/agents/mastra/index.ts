export { finishTurn } from './delivery';
export { protect } from './protect';
