export const ledger = `
create table onceward.ledger (
  only_row boolean primary key default true check (only_row),
  id uuid not null default gen_random_uuid(),
  secret text not null default gen_random_uuid()::text || gen_random_uuid()::text
);
insert into onceward.ledger default values;

-- The one clock. Only the test kit replaces it, in databases of its own making.
create function onceward.now() returns timestamptz language sql as 'select clock_timestamp()';

create function onceward.ms(timestamptz) returns float8 language sql stable
  as 'select floor(extract(epoch from $1) * 1000)::float8';

create function onceward.at(float8) returns timestamptz language sql stable
  as $$select timestamptz 'epoch' + $1 * interval '1 millisecond'$$;

-- Makes this transaction's commit wait for the disk, without weakening a stricter setting.
create function onceward.durable() returns text language sql
  as $$select set_config('synchronous_commit', 'on', true) where current_setting('synchronous_commit') = 'off'$$;

-- Identity, and the projection of the events. Hashes are keyed; nothing here is personal data.
create table onceward.operations (
  id text collate "C" primary key,
  seq bigint generated always as identity,
  tenant text not null,
  action text not null,
  task_queue text not null,
  intent text collate "C" not null,
  generation int not null,
  arguments_hash text not null,
  payload_hash text not null,
  target_hash text collate "C" not null,
  subjects text[],
  after text[],
  conversation text collate "C",
  request text collate "C",
  follows text,
  status text not null,
  summary json not null,
  version int not null,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  due_at timestamptz,
  person_since timestamptz,
  closed_at timestamptz,
  reported_status text,
  reported_at timestamptz,
  erased_at timestamptz
) with (fillfactor = 90);
create unique index on onceward.operations (intent, generation);
create index on onceward.operations (seq);
create index on onceward.operations (tenant, seq);
create index on onceward.operations (action, seq);
create index on onceward.operations (status, seq) where status <> 'succeeded';
create index on onceward.operations (task_queue, due_at) where due_at is not null;
create index on onceward.operations (person_since, seq) where person_since is not null;
create index on onceward.operations (tenant, person_since, seq) where person_since is not null;
create index on onceward.operations (target_hash) where closed_at is null;
create index on onceward.operations (request) where request is not null;
create index on onceward.operations (conversation, target_hash, closed_at) where conversation is not null;
create index on onceward.operations (closed_at) where closed_at is not null and erased_at is null;
create index on onceward.operations using gin (subjects) where subjects is not null;
create index on onceward.operations using gin (after) where after is not null and closed_at is null;

create table onceward.events (
  operation_id text collate "C" not null,
  seq int not null,
  at timestamptz not null,
  fact json not null,
  primary key (operation_id, seq)
);
create function onceward.refuse_change() returns trigger language plpgsql
  as $$begin raise exception 'onceward.events is append-only'; end$$;
create trigger append_only before update or delete or truncate on onceward.events
  for each statement execute function onceward.refuse_change();

-- Personal data, as JSON text: jsonb would reject an escaped NUL and reorder keys.
create table onceward.requests (
  operation_id text collate "C" primary key,
  envelope text not null,
  payload text not null,
  arguments text -- null when the same as the payload
);
create table onceward.details (
  operation_id text collate "C" not null,
  seq int not null,
  body text not null,
  primary key (operation_id, seq)
);

-- Tool-call IDs and the provider's request and object IDs, for search.
create table onceward.identifiers (
  value text collate "C" not null,
  operation_id text collate "C" not null,
  primary key (value, operation_id)
);

create table onceward.evidence (
  operation_id text collate "C" not null,
  kind text not null,
  ref text not null,
  count bigint not null,
  first_at timestamptz not null,
  last_at timestamptz not null,
  primary key (operation_id, kind, ref)
);

create table onceward.turns (
  request text collate "C" primary key,
  first_seen_at timestamptz not null
);
create table onceward.holds (
  request text collate "C" not null,
  target_hash text collate "C" not null,
  operation_id text collate "C" not null,
  primary key (request, target_hash)
);

-- An empty tenant stands for all of them.
create table onceward.pauses (
  action text not null,
  tenant text not null,
  paused_by text not null,
  paused_at timestamptz not null,
  primary key (action, tenant)
);

-- Credentials of the HTTP service and of its console, as hashes. A null tenant stands for all of them.
create table onceward.tokens (
  id text primary key,
  hash text collate "C" not null unique,
  name text not null,
  role text not null,
  tenant text,
  created_at timestamptz not null,
  revoked_at timestamptz
);
create table onceward.sessions (
  hash text collate "C" primary key,
  token_id text not null references onceward.tokens,
  expires_at timestamptz not null
);

-- The outbox of the workers' hooks. Without a subscription nothing is queued.
create table onceward.subscriptions (
  task_queue text not null,
  kind text not null,
  primary key (task_queue, kind)
);
create table onceward.notices (
  operation_id text collate "C" not null,
  version int not null,
  kind text not null,
  task_queue text not null,
  tries int not null default 0,
  due_at timestamptz not null,
  -- Random, because a restored ledger gives the same version to other events.
  id uuid not null unique default gen_random_uuid(),
  queued_at timestamptz not null default onceward.now(),
  primary key (operation_id, version, kind)
);
create index on onceward.notices (task_queue, kind, due_at);
`;
