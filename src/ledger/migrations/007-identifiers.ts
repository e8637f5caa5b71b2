/**
 * 0.2 put the name of a user who answered in a chat in the event, which outlives erasure. Such an event is known by its
 * reason or, if that is erased, by the request of a withdrawal.
 */
export const chatUsers = `
alter table onceward.events disable trigger append_only;
with named as (
  select e.operation_id, e.seq, e.fact->>'by' as name
  from onceward.operations o join onceward.events e on e.operation_id = o.id and e.seq > 1
    left join onceward.details d on (d.operation_id, d.seq) = (e.operation_id, e.seq)
  where o.conversation is not null and case when e.fact::text like '%"by":%' then e.fact->>'by' <> 'the user' and (
    e.fact->>'request' is not null
    or d.body ~ '^\\{"reason":"(Answered in the chat|Withdrawn in its conv|The user answered in their MCP|The user was asked about another)'
  ) end
),
detail as (
  update onceward.details d set body = '{"user":' || to_json(name) || ',' || substr(body, 2)
  from named n where (d.operation_id, d.seq) = (n.operation_id, n.seq)
)
update onceward.events e set fact = (fact::jsonb || '{"by":"the user"}')::json
from named n where (e.operation_id, e.seq) = (n.operation_id, n.seq);
alter table onceward.events enable trigger append_only;
`;

/**
 * The inbox, the search index and every cursor go by \`seq\`. Logical replication does not copy its sequence, which then
 * gives out numbers again.
 */
export const uniqueSeq = `
create or replace function onceward.catch_up_seq() returns bigint language sql
security definer set search_path = pg_catalog, pg_temp as $$
  select setval('onceward.operations_seq_seq', max(seq)) from onceward.operations
  having max(seq) >= (select last_value + is_called::int from onceward.operations_seq_seq)$$;
select onceward.catch_up_seq();

with shared as (select seq from onceward.operations group by seq having count(*) > 1),
term as (delete from onceward.terms where seq in (select seq from shared))
update onceward.operations set seq = default where seq in (select seq from shared);
drop index onceward.operations_seq_idx;
create unique index operations_seq_idx on onceward.operations (seq);

delete from onceward.waiting;
insert into onceward.waiting
select seq, tenant, action, onceward.need(status, summary), onceward.ms(person_since)
from onceward.operations where person_since is not null;
`;

// Processes of 0.2 go on running against this schema during a deploy, so it only adds, and new columns may be null.
export const identifiers = `
-- At once, so that a deadlock with a process of 0.2 does not come after the slow part.
lock table onceward.turns, onceward.operations, onceward.events in access exclusive mode;

alter table onceward.operations
  -- The keyed hashes of a wrapped tool's identifiers, each as value:field.
  add column about text[],
  -- The keyed hash of its actor and its tool, if it can hold that actor in other conversations.
  add column actor_hash text collate "C",
  -- Its result never reached the model, so whatever the model's history has in its place does not count.
  add column undelivered boolean,
  -- What guarded_version is to 0.1: set once it has an event that 0.2 would misread, so that a write of 0.2 fails.
  add column guarded_from_02 int,
  add constraint needs_onceward_03 check (guarded_from_02 = version) not valid;
create index on onceward.operations (actor_hash) where actor_hash is not null and closed_at is null;

-- Where a request's ID was first seen, and from whom, as keyed hashes. Another chat may use the same ID.
alter table onceward.turns add column conversation text collate "C", add column actor_hash text collate "C";

-- Until when a closed operation may hold a request of its actor that arrives in another conversation. A bot may make a
-- million a day, and an index on operations.reported_at would make every report write to all of that table's indexes.
create table onceward.actor_holds (
  operation_id text collate "C" primary key,
  actor_hash text collate "C" not null,
  until timestamptz not null
);
create index on onceward.actor_holds (actor_hash, until);

create function onceward.note_actor_hold() returns trigger language plpgsql
security definer set search_path = pg_catalog, pg_temp as $$
begin
  insert into onceward.actor_holds values (new.id, new.actor_hash,
    case when new.reported_status = new.status then new.reported_at else new.closed_at + interval '24 hours' end)
  on conflict (operation_id) do update set until = excluded.until;
  return null;
end$$;
create trigger note_actor_hold after update of status, reported_at on onceward.operations for each row
  when (new.actor_hash is not null and new.status in ('succeeded', 'abandoned', 'errored'))
  execute function onceward.note_actor_hold();

-- A trigger, so that an erasure by a process of 0.2 reaches the identifiers too.
create function onceward.erase_identifiers() returns trigger language plpgsql
  as $$begin new.about = null; return new; end$$;
create trigger erase_identifiers before update of erased_at on onceward.operations for each row
  when (new.erased_at is not null) execute function onceward.erase_identifiers();
${chatUsers}${uniqueSeq}`;
