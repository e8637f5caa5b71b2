import { outbox, sendEmail } from './shop';

process.on('exit', () => console.error(`Emails sent: ${outbox.length}`));

export default { actions: [sendEmail], taskQueue: 'example-mcp' };
