// What a provider has said is true whether or not the ledger can be told, and an inline caller is waiting for it.
import { applyCommands, type Applied } from '../../domain/operation/apply';
import type { Command } from '../../domain/operation/commands';
import type { Written } from '../../ledger/operations/write';
import type { Dependencies } from './dependencies';

const RECORDING_PATIENCE = 3000;

/** Told what an answer will make of the operation, if the ledger is slow to take it. The recording goes on. */
export type OnUnrecorded = (expected: Applied) => void;

/** `last` is the write that came before the request. */
export function reportIfSlow<T>(
  { ledger }: Dependencies,
  recording: Promise<T>,
  { last, command, onUnrecorded }: { last: Written; command: Command; onUnrecorded?: OnUnrecorded },
): Promise<T> {
  if (!onUnrecorded) return recording;
  const timer = setTimeout(() => {
    onUnrecorded(applyCommands({ ...last.snapshot, now: Math.max(last.now, ledger.clock.now()) }, [command]));
  }, RECORDING_PATIENCE);
  return recording.finally(() => clearTimeout(timer));
}
