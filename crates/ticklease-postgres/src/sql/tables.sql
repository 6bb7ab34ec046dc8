-- ticklease's tables and functions: format 1, revision @revision@. This creates them, or upgrades
-- an earlier revision while clients run. Run it in one transaction (psql -1).
-- A role that does not own them needs these rights:
--
--   grant usage on schema @schema@ to app;
--   grant select on @schema@.ticklease_store to app;
--   grant select, insert, update, delete on @schema@.ticklease_entries to app;
--   grant usage on sequence @schema@.ticklease_numbers to app;

-- "create schema if not exists" needs the right to create one, even if it is there.
do $$ begin
    if not exists (select from pg_catalog.pg_namespace where nspname = '@schema_name@') then
        create schema @schema@;
    end if;
end $$;

create table if not exists @schema@.ticklease_store (
    id     boolean primary key default true check (id),
    format integer not null
);

insert into @schema@.ticklease_store (format) values (1) on conflict do nothing;

-- Fences and versions. A cache would hand them out of order.
create sequence if not exists @schema@.ticklease_numbers maxvalue 9007199254740991 cache 1;

-- Text is UTF-8 in bytea, so that the database's encoding and collation do not matter.
create table if not exists @schema@.ticklease_entries (
    namespace bytea not null,
    key       bytea not null,
    lease     uuid,
    fence     bigint,
    owner     bytea,
    label     bytea,
    since     timestamptz,
    until     timestamptz,
    revoked   boolean not null default false,
    watched   boolean not null default false, -- someone waits, so the release must notify
    session   bigint,                         -- the advisory lock that the lease ends with
    value     bytea,
    version   bigint,
    kept      boolean generated always as (version is not null) stored,
    primary key (namespace, key)
) with (fillfactor = 70);

-- For the purge. An index on "until" or "version" would make every update write to the indexes.
-- "create index if not exists" would lock the table against writes, even if the index is there.
do $$ begin
    if to_regclass('@schema@.ticklease_entries_purge') is null then
        create index ticklease_entries_purge on @schema@.ticklease_entries (namespace, key) where not kept;
    end if;
end $$;
