import { TENANT } from '../contenders/onceward.js';
import { sql } from '../support/stack.js';

/** With every fifth customer in the busy tenant, this leaves 1,000 others. */
const TENANT_NUMBERS = 1250;

/** The target that a tenth of the ledger shares, as the calls of a wrapped tool do. */
export const SHARED_TARGET = 'send_message';

export const tenantOf = (customer) => (customer % 5 === 0 ? TENANT : `tenant-${customer % TENANT_NUMBERS}`);

/**
 * Grows a ledger to `size` operations by copying real ones, with all their rows. `models` has their IDs by name.
 *
 * Copy `n` is customer `n / 4`'s, shares its target with one other, and has a conversation if it is odd. Of each hundred,
 * one failed, one waits for a person, two were in doubt and five were repeated. The newer half is of the last week. The
 * older is of the 53 days before, and is stored as 0.1 did: with only hashes of its subject, conversation and request.
 *
 * Hashes are made up, but for the `intents` (`{ n, intent }`) and `names` (`{ customer, subject, conversation }`) given.
 */
export async function fill(url, size, { models, intents, names }) {
  const indexes = await sql(
    url,
    `select indexrelid::regclass::text as name, pg_get_indexdef(indexrelid) as definition from pg_index
     where indrelid = 'onceward.operations'::regclass and not indisprimary`,
  );
  const half = size / 2;
  await sql(
    url,
    `set work_mem = '256MB'; set maintenance_work_mem = '512MB';
     ${indexes.map(({ name }) => `drop index ${name};`).join('\n')}
     create temp table copies as
       select n, n / 4 as customer, 'op_' || md5('id' || n) collate "C" as id, n < ${half} as is_old,
         case when n % 100 = 1 then '${models.failed}'
           when n % 10000 = 3 then '${models.flagged}'
           when n % 300 = 3 then '${models.awaiting}'
           when n % 100 = 3 then '${models.unknown}'
           when n % 50 = 5 then '${models.settled}'
           else '${models.succeeded}' end collate "C" as model,
         case when n / 4 % 10 = 1 then '${SHARED_TARGET}' else 'pi_' || md5((n / 2)::text) end as target,
         date_trunc('second', now() - case when n < ${half} then interval '60 days' - interval '53 days' * n / ${half}
           else interval '7 days' * (${size} - n) / ${half} end) as at
       from generate_series(1, ${size}) n;
     analyze copies; analyze onceward.events, onceward.requests, onceward.details;

     insert into onceward.operations (id, tenant, action, task_queue, intent, generation, arguments_hash, payload_hash,
       target_hash, subjects, conversation, request, status, summary, version, created_at, updated_at, person_since, closed_at)
     select c.id, case when customer % 5 = 0 then tenant else 'tenant-' || customer % ${TENANT_NUMBERS} end,
       (array[action, 'email', 'ticket'])[1 + n / 2 % 3], 'filled', coalesce(known.intent, md5('intent' || n)), 0,
       arguments_hash, payload_hash, md5(target), array[coalesce(named.subject, md5('subject' || customer))],
       case when n % 2 = 1 then coalesce(named.conversation, md5('conversation' || customer)) end,
       case when n % 2 = 1 then md5('request' || n) end, status, summary, version, at, at,
       case when person_since is not null then at end, case when closed_at is not null then at end
     from copies c join onceward.operations o on o.id = c.model
       left join json_to_recordset('${JSON.stringify(intents)}') known(n int, intent text) using (n)
       left join json_to_recordset('${JSON.stringify(names)}') named(customer int, subject text, conversation text) using (customer)
     order by n;
     insert into onceward.requests
     select id, json_strip_nulls(json_build_object('key', case when n % 2 = 0 then 'return-' || n end, 'target', target,
         'conversationId', case when n % 2 = 1 and not is_old then 'chat-' || customer end,
         'requestId', case when n % 2 = 1 and not is_old then 'message-' || n end,
         'subjects', case when not is_old then array['customer-' || customer || '@example.com'] end)), payload, arguments
     from copies join onceward.requests on operation_id = model order by n;
     insert into onceward.events select id, seq, c.at, fact from copies c join onceward.events on operation_id = model order by 1, 2;
     insert into onceward.details select id, seq, body from copies join onceward.details on operation_id = model order by 1, 2;
     insert into onceward.identifiers select kind || md5(n::text) collate "C", id from copies, unnest('{call_,obj_,req_}'::text[]) kind order by 1;
     insert into onceward.turns select md5('request' || n) collate "C", at from copies where n % 2 = 1 order by 1;
     insert into onceward.evidence select id, 'repeat', '', 1, at, at from copies where n % 20 = 7 order by 1;
     insert into onceward.uncounted_writes select id, 0, 4 from copies where model = '${models.settled}' and not is_old;
     ${indexes.map(({ definition }) => `${definition};`).join('\n')}`,
  );
  await sql(url, 'analyze');
}
