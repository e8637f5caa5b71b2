// What a careful author builds on a durable engine. It is workflow code, so it imports nothing.

/** Where a contender needs a bound on its tries. No fault here takes this many. */
export const TRIES = 10;

const SECOND_LOOKUP_AFTER = 4000;

/**
 * Sends again only where that cannot make a second object, and answers `possible` where nobody can tell.
 * The `engine` has a durable `now` and `sleep`, a `lookUp` step, and a `sendOnce` step that never runs twice.
 */
export async function writeCarefully(terms, engine) {
  const { keyRetention, timeout, hasLookup, absenceProvenAfter } = terms;
  const lastSafeResend = (await engine.now()) + keyRetention - timeout;
  let doubt = false;
  for (let tries = 1; tries <= TRIES; tries++) {
    const { effect, retryable } = await engine.sendOnce(doubt ? lastSafeResend : undefined);
    if (effect === 'happened') return effect;
    if (effect === 'possible') {
      doubt = true;
      if (hasLookup && (await appears(terms, engine))) return 'happened';
      if (hasLookup && absenceProvenAfter !== undefined) doubt = false;
    }
    if (effect === 'none' && !retryable) break;
    if (doubt && keyRetention === 0) break;
    await engine.sleep(500 * 2 ** tries);
  }
  return doubt ? 'possible' : 'none';
}

/** Looks until the request can no longer land, and then for as long as the provider needs to prove its absence. */
async function appears({ timeout, absenceProvenAfter = 0 }, engine) {
  for (const pause of [SECOND_LOOKUP_AFTER, timeout + absenceProvenAfter - SECOND_LOOKUP_AFTER]) {
    if (await engine.lookUp()) return true;
    await engine.sleep(pause);
  }
  return engine.lookUp();
}

/**
 * DBOS and Restate run an interrupted step again. A marker step is not run again once it is recorded, so a run that
 * finds it recorded knows that an earlier run may have sent, and does not.
 */
export async function behindMarker(step, send) {
  let firstRun = false;
  await step('marker', async () => (firstRun = true));
  return step('send', async () => (firstRun ? send() : { effect: 'possible' }));
}
