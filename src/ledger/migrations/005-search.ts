// Everything here is derived, and none of it is written for an operation that simply succeeds. Triggers note the rest,
// because processes of 0.1 go on writing during a deploy. They run as their owner, since the role of such a process may
// have no rights on the new tables.
export const search = `
-- The inbox. \`need\` is its order: 0 for a flag, 1 for a decision, 2 for an approval.
create table onceward.waiting (
  seq bigint primary key,
  tenant text collate "C" not null,
  action text collate "C" not null,
  need int not null,
  since bigint not null
);
create index on onceward.waiting (need, since, seq);
create index on onceward.waiting (tenant, need, since, seq);

create function onceward.need(status text, summary json) returns int language sql immutable
  as $$select case when summary->>'flag' is not null then 0 when status = 'awaiting_approval' then 2 else 1 end$$;

-- Operations up to this seq have been read into \`terms\` and \`figures\`, but for the ranges in \`unread\`.
create table onceward.progress (
  only_row boolean primary key default true check (only_row),
  last_seq bigint not null default 0
);
insert into onceward.progress default values;

create table onceward.unread (
  first_seq bigint primary key,
  last_seq bigint not null,
  noticed_at timestamptz not null default clock_timestamp(),
  -- Every transaction that may still commit an operation in this range is older than this one.
  horizon xid8
);

-- Keyed hashes of what an operation can be searched by.
create table onceward.terms (
  term uuid not null,
  seq bigint not null,
  tenant text collate "C" not null,
  -- Set where 0.1 kept no text, only a hash that includes the tenant: 'subject', 'conversation' or 'request'.
  hashed_name text,
  primary key (term, seq) include (tenant)
);
create index on onceward.terms (seq);
-- A search tries thousands of these, so they have an index that is small enough to stay cached.
create index on onceward.terms (term) where hashed_name is not null;

-- How many such terms each tenant has. A search must hash its text once for each row with any.
create table onceward.hashed_names (
  tenant text collate "C" not null,
  kind text not null,
  count bigint not null,
  primary key (tenant, kind)
);

-- An empty tenant stands for all of them. Hours are counted from 1970, and times are milliseconds.
create table onceward.figures (
  tenant text collate "C" not null,
  hour int not null,
  operations bigint not null,
  first_seq bigint,
  last_seq bigint,
  agent_loop bigint not null,
  replay bigint not null,
  delivery bigint not null,
  settled_without_person bigint not null,
  time_without_person bigint not null,
  settled_with_person bigint not null,
  time_with_person bigint not null,
  primary key (tenant, hour)
);

-- Writes that may have ended a doubt, and that \`figures\` does not count yet.
create table onceward.uncounted_writes (
  operation_id text collate "C" not null,
  from_version int not null,
  to_version int not null,
  primary key (operation_id, to_version)
);

-- The same for evidence.
create table onceward.uncounted_evidence (
  operation_id text collate "C" not null,
  kind text not null,
  ref text not null,
  hour int not null,
  count bigint not null,
  has_first boolean not null,
  primary key (operation_id, kind, ref, hour)
);

create function onceward.hour(timestamptz) returns int language sql stable
  as 'select floor(extract(epoch from $1) / 3600)::int';

create function onceward.note_operation() returns trigger language plpgsql
security definer set search_path = pg_catalog, pg_temp as $$
begin
  if new.person_since is not null then
    insert into onceward.waiting
    values (new.seq, new.tenant, new.action, onceward.need(new.status, new.summary), onceward.ms(new.person_since))
    on conflict (seq) do update set need = excluded.need, since = excluded.since;
  elsif old.person_since is not null then
    delete from onceward.waiting where seq = new.seq;
  end if;
  -- A write of several events may both raise a doubt and end it.
  if new.version > old.version + 1 or (new.version > old.version and old.status = 'unknown') then
    insert into onceward.uncounted_writes values (new.id, old.version, new.version) on conflict do nothing;
  end if;
  return null;
end$$;
create trigger note_insert after insert on onceward.operations for each row
  when (new.person_since is not null) execute function onceward.note_operation();
create trigger note_update after update of version, person_since on onceward.operations for each row
  when (coalesce(new.person_since, old.person_since) is not null or old.status = 'unknown' or new.version > old.version + 1)
  execute function onceward.note_operation();

create function onceward.note_evidence() returns trigger language plpgsql
security definer set search_path = pg_catalog, pg_temp as $$
begin
  insert into onceward.uncounted_evidence as u
  values (new.operation_id, new.kind, new.ref, onceward.hour(new.last_at), new.count - coalesce(old.count, 0), tg_op = 'INSERT')
  on conflict (operation_id, kind, ref, hour) do update set count = u.count + excluded.count;
  return null;
end$$;
create trigger note_evidence after insert or update on onceward.evidence for each row
  execute function onceward.note_evidence();

create function onceward.lock_derived() returns void language sql
  as $$select pg_advisory_xact_lock(hashtextextended('onceward.derived', 0))$$;

create function onceward.erase_terms() returns trigger language plpgsql
security definer set search_path = pg_catalog, pg_temp as $$
begin
  -- A catch-up that has read these requests must store their terms first, or those would outlive the erasure.
  perform onceward.lock_derived();
  with term as (
    delete from onceward.terms where seq = any(array(
      select seq from onceward.operations where id = any(array(select operation_id from erased))))
    returning tenant, hashed_name
  ),
  gone as (select tenant, hashed_name, count(*) from term group by 1, 2)
  update onceward.hashed_names n set count = n.count - gone.count
  from gone where (n.tenant, n.kind) = (gone.tenant, gone.hashed_name);
  return null;
end$$;
create trigger erase_terms after delete on onceward.requests referencing old table as erased for each statement
  execute function onceward.erase_terms();

-- What the triggers would have noted so far. Of the past, the overview needs only a week.
insert into onceward.waiting
select seq, tenant, action, onceward.need(status, summary), onceward.ms(person_since)
from onceward.operations where person_since is not null;

insert into onceward.uncounted_writes
select id, 0, version from onceward.operations where version > 3 and updated_at > (select onceward.now()) - interval '8 days';

-- Evidence has the times of its first and last sighting only, so those between are counted with the last.
insert into onceward.uncounted_evidence
select operation_id, kind, ref, onceward.hour(at), sum(part.count), bool_or(is_first)
from onceward.evidence e, lateral (values (first_at, 1, true), (last_at, e.count - 1, false)) as part(at, count, is_first)
where last_at > (select onceward.now()) - interval '8 days'
group by 1, 2, 3, 4;
`;
