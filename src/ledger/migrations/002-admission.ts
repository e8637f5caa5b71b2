// Processes of 0.1 go on running against this schema during a deploy, so it only adds, and new columns may be null.
export const admission = `
-- A new ledger gets a default task queue of its own, so that two deployments can share a Temporal namespace.
-- One that was made earlier keeps the queue that its open workflows are on.
alter table onceward.ledger add column default_queue text not null default 'onceward';
update onceward.ledger set default_queue = 'onceward-' || left(id::text, 8)
where exists (select from onceward.migrations where version = 1 and applied_at = now());

alter table onceward.operations
  -- What gave it its name: the caller's key, the action's key, or its place in a turn.
  add column named_by text,
  add column tool_call_id text,
  -- The fingerprint of the input schema that made the payload.
  add column schema_hash text,
  -- A sweeper has woken its workflow, and nothing has been written since.
  add column swept boolean,
  -- Until when other sweepers keep off it. No index has this column, so setting it writes to none of them.
  add column leased_until timestamptz,
  -- Until when one worker has taken its step over from the workflow.
  add column taken_until timestamptz,
  -- Its erasure was asked for while its data was still needed.
  add column erase_requested_at timestamptz,
  -- Set once it has an event that 0.1 would ignore at the cost of safety. 0.1 moves only the version, so its write fails.
  add column guarded_version int,
  add constraint needs_a_newer_onceward check (guarded_version = version) not valid;

drop index onceward.operations_target_hash_idx;
create index on onceward.operations (target_hash, closed_at);
create index on onceward.operations (arguments_hash, tenant, closed_at);
create index on onceward.operations (task_queue, action) where summary->>'cause' in ('unknown_action', 'schema_mismatch');
create index on onceward.operations (erase_requested_at) where erase_requested_at is not null and erased_at is null;

alter table onceward.turns add column tenant text;

-- What a conversation has been told of another's operation. What its own was told is on the operation's row.
create table onceward.reports (
  operation_id text collate "C" not null,
  conversation text collate "C" not null,
  status text not null,
  reported_at timestamptz not null,
  primary key (operation_id, conversation)
);

-- Closed operations whose workflows may still wait for a signal. Clearing an operation's own due_at would write to
-- every index of the largest table.
create table onceward.wakeups (
  operation_id text collate "C" primary key,
  task_queue text not null,
  due_at timestamptz not null
);
create index on onceward.wakeups (task_queue, due_at);

-- Which worker has which action, under which policy. Workers renew their rows while they run.
create table onceward.workers (
  task_queue text not null,
  action text not null,
  worker text not null,
  policy json not null,
  started_at timestamptz not null,
  alive_until timestamptz not null,
  primary key (task_queue, action, worker)
);

-- 0.1 stored a result from a person or a webhook without showing it to the action's output schema.
update onceward.details d set body = '{"unchecked":true,' || substr(body, 2) from onceward.events e
where (e.operation_id, e.seq) = (d.operation_id, d.seq) and e.fact->>'type' in ('confirmed', 'decision_recorded')
  and e.fact->>'hasResult' = 'true' and coalesce(e.fact->>'source', '') not like 'attempt %';

-- 0.1 put no cap on a lookup's retryAfter. The sweeper wakes these, and the cap then applies.
update onceward.operations set due_at = onceward.now()
where status = 'unknown' and due_at > onceward.now() + interval '2 days';
`;
