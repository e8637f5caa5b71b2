import { chromium } from 'playwright-core';
import { chromiumPath } from './programs';

/** A headless Chromium that makes no connections of its own. */
export async function launchBrowser() {
  return chromium.launch({
    executablePath: await chromiumPath(),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--no-first-run',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
}
