import { sql } from '../support/stack.js';

const SECONDS_APART = 5;

/**
 * Grows a ledger to `size` operations by copying the real ones that it holds, with all their rows.
 * Of each hundred copies, 98 are of `succeeded`, one of `failed` and one of `unknown`. Half belong to a conversation.
 * `intents` are given to copies spread over the whole ledger, so that their keys can be repeated.
 */
export async function fill(url, size, intents) {
  const indexes = await sql(
    url,
    `select indexrelid::regclass::text as name, pg_get_indexdef(indexrelid) as definition from pg_index
     where indrelid = 'onceward.operations'::regclass and not indisprimary`,
  );
  const stride = size / intents.length;
  await sql(
    url,
    `set work_mem = '256MB'; set maintenance_work_mem = '512MB';
     ${indexes.map(({ name }) => `drop index ${name};`).join('\n')}
     create temp table copies as
       select n, 'op_' || md5('id' || n) collate "C" as id, model.id as model,
         now() - (${size} - n) * interval '${SECONDS_APART} s' as at
       from generate_series(1, ${size}) n join onceward.operations model
         on model.status = case n % 100 when 1 then 'failed' when 3 then 'unknown' else 'succeeded' end;
     analyze copies; analyze onceward.events, onceward.requests, onceward.details;

     insert into onceward.operations (id, tenant, action, task_queue, intent, generation, arguments_hash, payload_hash,
       target_hash, conversation, request, status, summary, version, created_at, updated_at, person_since, closed_at)
     select c.id, case when n % 5 = 0 then tenant else 'tenant-' || n % 97 end, action, 'filled',
       coalesce(known.intent, md5('intent' || n)), 0, arguments_hash, payload_hash, md5('target' || n / 2),
       case when n % 2 = 1 then md5('conversation' || n / 8) end, case when n % 2 = 1 then md5('request' || n) end,
       status, summary, version, at, at,
       case when person_since is not null then date_trunc('second', at) end, case when closed_at is not null then at end
     from copies c join onceward.operations o on o.id = c.model
       left join unnest('{${intents}}'::text[]) with ordinality known(intent, place) on n = place * ${stride}
     order by n;
     insert into onceward.events select id, seq, c.at, fact from copies c join onceward.events on operation_id = model order by 1, 2;
     insert into onceward.requests select id, envelope, payload, arguments from copies join onceward.requests on operation_id = model order by 1;
     insert into onceward.details select id, seq, body from copies join onceward.details on operation_id = model order by 1, 2;
     insert into onceward.identifiers select kind || md5(n::text) collate "C", id from copies, unnest('{call_,obj_,req_}'::text[]) kind order by 1;
     insert into onceward.turns select md5('request' || n) collate "C", at from copies where n % 2 = 1 order by 1;
     ${indexes.map(({ definition }) => `${definition};`).join('\n')}`,
  );
  await sql(url, 'vacuum analyze');
  await sql(url, 'checkpoint');
}
