const contender = (label, file, options) => ({ label, module: `contenders/${file}.js`, options });

/** Each module's `run(action, key, input)` answers `happened`, `none` or `possible`. */
export const contenders = {
  onceward: contender('Onceward', 'onceward'),
  inline: contender('Onceward, inline with no Temporal', 'inline', { way: 'run' }),
  protect: contender('Onceward, `protect` in a turn, with no Temporal', 'inline', { way: 'protect' }),
  naive: contender('Retry loop', 'naive'),
  plain: contender('Temporal, default retries', 'temporal', { workflowType: 'plain' }),
  oneAttempt: contender('Temporal, `maximumAttempts: 1`', 'temporal', { workflowType: 'oneAttempt' }),
  textbook: contender('Temporal: claim, send, record', 'temporal', { workflowType: 'textbook' }),
  local: contender('Temporal, eager local activity', 'temporal', { workflowType: 'localActivity', eager: true }),
  dbos: contender('DBOS', 'dbos'),
  restate: contender('Restate', 'restate'),
};
