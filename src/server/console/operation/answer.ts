import { STALE } from '../../../domain/operation/basis';
import { sentenceFor } from '../../../domain/operation/causes';
import { FLAGGED, inWords } from '../../../domain/operation/in-words';
import type { Outcome } from '../../../domain/operation/outcome';
import { banner, isSuccess, type CarriedAnswer } from '../banner';
import type { Content, Markup } from '../format';

export const MOVED_ON = 'The operation has moved on since, as shown below.';

/** While this stays the same, what a command said of the operation is still true. */
export const standingOf = ({ status, needsOperator, flag, retriedAs, noWorker }: Outcome): string =>
  [status, needsOperator, flag, retriedAs, noWorker].join();

/** A command's answer above the operation's page. It neither repeats the page nor contradicts it. */
export function answerBanner(said: CarriedAnswer, operation: Outcome, onward: Content): Markup {
  const { message, standing } = said;
  if (standing !== undefined && standing !== standingOf(operation)) {
    return banner({ ...said, message: `${message.split(/(?<=\.) /)[0]} ${MOVED_ON}` }, onward, 'nothing');
  }
  const { error, noWorker } = operation;
  // Any other answer keeps the status, which is part of why it did not go as asked.
  const shownBelow =
    isSuccess(said) || message.includes(STALE)
      ? [inWords(operation)]
      : [error ? sentenceFor(error.code, noWorker) : '', FLAGGED];
  return banner({ ...said, message: shownBelow.reduce((rest, part) => rest.replace(part, ''), message) }, onward);
}
