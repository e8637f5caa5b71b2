// The words of the quiet day's scripts. A script has a `label` and `runs`. A run is one message from a user, with the
// steps that serve it: each is a call, or a list of calls that the model makes in one response.
const call = (tool, input) => ({ tool, input, onPurpose: true });

export const email = (to, subject, body = `Hello,\n\n${subject}.`) => call('send_email', { to, subject, body });
export const getOrder = (orderId) => call('get_order', { orderId });
export const refund = (orderId, amount, reason = 'damaged') => call('refund_order', { orderId, amount, reason });
export const ship = (orderId, address) => call('ship_order', { orderId, address });
export const createFolder = (path) => call('create_folder', { path });
export const upload = (folder, name, content = 'Draft') => call('upload_file', { folder, name, content });
export const issue = (teamId, title) => call('create_issue', { teamId, title });
export const setStatus = (ticketId, status) => call('update_ticket', { ticketId, status });
export const assign = (ticketId, assignee) => call('update_ticket', { ticketId, assignee });
export const reply = (ticketId, body) => call('reply_to_ticket', { ticketId, body });
export const book = (room, time, title = 'Planning') => call('book_room', { room, time, title });
export const cancel = (room, time) => call('cancel_booking', { room, time });
export const sql = (sql) => call('run_sql', { sql });
export const click = (selector) => call('browser', { action: 'click', selector });
export const snapshot = () => call('browser', { action: 'snapshot' });
export const clickAndWait = (selector) => call('click_and_wait', { selector });
export const addContact = (email, phone = '+15550100') => call('create_contact', { email, phone });
export const setStage = (email, stage) => call('update_contact', { email, stage });
export const edit = (path, oldText, newText) => call('edit_file', { path, oldText, newText });
export const shell = (command) => call('run_command', { command });
export const scale = (service, replicas) => call('scale_service', { service, replicas });
export const healthCheck = (service, timeout) => call('set_health_check', { service, timeout });
export const incident = (service, status, error) => call('log_incident', { service, status, error });
export const readLog = (service) => call('read_log', { service });
export const post = (channel, text) => call('post_message', { channel, text });
export const join = (channel) => call('join_channel', { channel });

/** A call that the business refuses, and what the model does about that error. Every other call is wanted. */
export const fails = (call, ...ifError) => ({ ...call, ifError });
export const rateLimited = (call, ...ifError) => ({ ...call, ifError, isRateLimited: true });

export const message = (says, ...steps) => ({ says, steps });

/** A message from another user or in another chat. By default each user has one chat. */
export const from = (user, chat, run) => ({ ...run, user, chat });

export const script = (label, ...runs) => ({ label, runs });
