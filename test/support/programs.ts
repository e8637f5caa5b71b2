import { apt, homebrew, installCommand, provide, which } from '../../src/local/install';

/** A Chromium for browser tests: CHROMIUM_PATH, one that is installed, or Debian's. */
export const chromiumPath = () =>
  provide({
    name: 'Chromium',
    find: () =>
      process.env.CHROMIUM_PATH ||
      ['chromium', 'chromium-browser', 'google-chrome', 'Google Chrome']
        .map((file) => which(file, ['/Applications/Google Chrome.app/Contents/MacOS']))
        .find(Boolean),
    installers: () => [apt('chromium')],
    command: installCommand({ brew: '--cask google-chrome', apt: 'chromium', dnf: 'chromium' }),
  });

export const pgbouncerPath = () =>
  provide({
    name: 'PgBouncer',
    find: () => which('pgbouncer', ['/usr/sbin']),
    installers: () => [homebrew('pgbouncer'), apt('pgbouncer')],
    command: installCommand({ brew: 'pgbouncer', apt: 'pgbouncer', dnf: 'pgbouncer' }),
  });

export const pythonPath = () =>
  provide({
    name: 'Python',
    find: () => which('python3'),
    installers: () => [homebrew('python'), apt('python3')],
    command: installCommand({ brew: 'python', apt: 'python3', dnf: 'python3' }),
  });
