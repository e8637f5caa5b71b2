const contender = (label, file, options) => ({ label, module: `contenders/${file}.js`, options });

/** Each module's `run(action, key, input)` answers `happened`, `none` or `possible`. */
export const contenders = {
  onceward: contender('Onceward', 'onceward'),
  inline: contender('Onceward, inline with no Temporal', 'inline', { way: 'run' }),
  protect: contender('Onceward, `protect` in a turn, with no Temporal', 'inline', { way: 'protect' }),
  naive: contender('A retry loop', 'naive'),
  plain: contender('Temporal, default retries', 'temporal', { workflowType: 'plain' }),
  textbook: contender('Temporal: claim, send, record', 'temporal', { workflowType: 'textbook' }),
  local: contender('Temporal, eager local activity', 'temporal', { workflowType: 'localActivity', eager: true }),
  dbos: contender('DBOS', 'dbos'),
  bareDbos: contender('DBOS, with no step', 'dbos', { way: 'noStep' }),
  restate: contender('Restate', 'restate'),
  carefulTemporal: contender('Temporal, careful', 'temporal', { workflowType: 'careful' }),
  carefulDbos: contender('DBOS, careful', 'dbos', { way: 'careful' }),
  carefulRestate: contender('Restate, careful', 'restate', { careful: true }),
};
