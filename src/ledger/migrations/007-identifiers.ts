// Processes of 0.2 go on running against this schema during a deploy, so it only adds, and new columns may be null.
export const identifiers = `
alter table onceward.operations
  -- The keyed hashes of a wrapped tool's identifiers, each as value:field.
  add column about text[],
  -- The keyed hash of its actor and its tool, if it can hold that actor in other conversations.
  add column actor_hash text collate "C";
create index on onceward.operations (actor_hash) where actor_hash is not null and closed_at is null;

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
`;
