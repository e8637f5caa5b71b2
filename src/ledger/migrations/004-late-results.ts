export const lateResults = `
-- 0.1 takes a processing operation for a success, and would clear its timer without adding an event.
alter table onceward.operations add constraint processing_needs_a_newer_onceward
  check (status <> 'processing' or due_at is not null or person_since is not null) not valid;

-- Reports that name only an object. They may come before the answer that gives an operation that object.
create table onceward.kept_reports (
  tenant text not null,
  object_id text collate "C" not null,
  is_failure boolean not null,
  -- Every name of the action that it is about. Empty if it may be about any.
  actions text[] not null,
  -- JSON text, which may hold personal data. Null once an operation has the object.
  report text,
  -- Renewed when the report is given again.
  version bigint generated always as identity,
  kept_at timestamptz not null,
  check_at timestamptz,
  primary key (tenant, object_id, is_failure, actions)
);
create index on onceward.kept_reports (kept_at);
create index on onceward.kept_reports (check_at) where check_at is not null;

create function onceward.object_lock(tenant text, object_id text) returns bigint language sql immutable
  as $$select hashtextextended(object_id, hashtextextended('onceward.objects/' || tenant, 0))$$;

-- For the statement that records an object: the version of what is kept for it, 0 if nothing is, or -1 if a report is
-- being made just now. The shared lock keeps later reports waiting until the object can be seen. A volatile function reads
-- with a snapshot of its own, so it also sees a report that was committed after its statement began.
create function onceward.kept_version(text, text) returns float8 language plpgsql volatile as $$
begin
  if not pg_try_advisory_xact_lock_shared(onceward.object_lock($1, $2)) then return -1; end if;
  return (select coalesce(max(version), 0) from onceward.kept_reports where tenant = $1 and object_id = $2);
end$$;
`;
