import { approve } from './approve';
import { batch } from './batch';
import { cancel } from './cancel';
import { clearFlag } from './clear-flag';
import { confirm } from './confirm';
import { deny } from './deny';
import { erase } from './erase';
import { markReported } from './mark-reported';
import { pause } from './pause';
import { prune } from './prune';
import { recheck } from './recheck';
import { reconcile } from './reconcile';
import { reportFailure } from './report-failure';
import { reportObject } from './report-object';
import { resume } from './resume';
import { retry } from './retry';
import { unsubscribe } from './unsubscribe';
import type { CommandSpec } from './command';

/** Every command, in the order of `onceward --help`. A new one needs its file, a place here, and a method of the client. */
export const COMMANDS: readonly CommandSpec[] = [
  approve,
  deny,
  cancel,
  retry,
  reconcile,
  reportObject,
  clearFlag,
  confirm,
  reportFailure,
  markReported,
  recheck,
  batch,
  pause,
  resume,
  erase,
  prune,
  unsubscribe,
];
