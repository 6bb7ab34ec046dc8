-- Whether the entry's lease is live. A session's lock can be shared only once the session is gone.
create or replace function @schema@.ticklease_v1_held(e @schema@.ticklease_entries, at timestamptz)
returns boolean language sql as $$
    select case when e.until is null or e.until <= at then false
                when e.session is null then true
                else not pg_try_advisory_xact_lock_shared(e.session) end
$$;

create or replace function @schema@.ticklease_v1_micros(t timestamptz)
returns bigint language sql stable as $$
    select case when isfinite(t) then (extract(epoch from t) * 1000000)::bigint end
$$;

create or replace function @schema@.ticklease_v1_channel(ns bytea)
returns text language sql immutable as $$
    select 'ticklease_' || left(encode(sha256(ns), 'hex'), 32)
$$;

create or replace function @schema@.ticklease_v1_entry(e @schema@.ticklease_entries, at timestamptz)
returns json language plpgsql as $$
begin
    return json_build_object(
        'key', encode(e.key, 'hex'), 'value', encode(e.value, 'hex'), 'version', e.version,
        'holder', case when @schema@.ticklease_v1_held(e, at) then json_build_object(
            'lease', encode(uuid_send(e.lease), 'hex'), 'fence', e.fence,
            'owner', encode(e.owner, 'hex'), 'label', encode(e.label, 'hex'),
            'since', @schema@.ticklease_v1_micros(e.since),
            'until', @schema@.ticklease_v1_micros(e.until),
            'revoked', e.revoked, 'tethered', e.session is not null) end);
end $$;

-- Where the keys' rows are. For "key = any (keys)" the planner may read the whole namespace, if
-- its statistics say that this is small.
create or replace function @schema@.ticklease_v1_rows(ns bytea, keys bytea[])
returns tid[] language plpgsql stable as $$
begin
    return array(select (select ctid from @schema@.ticklease_entries e where e.namespace = ns and e.key = k)
                 from unnest(keys) k);
end $$;

-- Locks the keys' rows, in one order so that no two calls deadlock, and returns the time after
-- the wait. A key with no row gets an empty one, which ticklease_v1_reply removes.
create or replace function @schema@.ticklease_v1_lock(ns bytea, keys bytea[])
returns timestamptz language plpgsql as $$
begin
    insert into @schema@.ticklease_entries as e (namespace, key)
    select distinct ns, k from unnest(keys) k order by k
    on conflict (namespace, key) do update set watched = e.watched where false;
    return clock_timestamp();
end $$;

-- A durable transaction waits for the disk even if the server's setting says not to. The others
-- changed nothing, or only freed a key, which a crash merely delays.
create or replace function @schema@.ticklease_v1_await_disk(durable boolean, configured text)
returns text language sql as $$
    select set_config('synchronous_commit',
        case when not durable then 'off' when configured = 'off' then 'on' else configured end, true)
$$;

-- Ends a writing operation.
create or replace function @schema@.ticklease_v1_reply(
    ns bytea, keys bytea[], at timestamptz, durable boolean, status text, detail json)
returns json language plpgsql as $$
begin
    delete from @schema@.ticklease_entries e
    where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys)) and e.lease is null and e.version is null;
    perform @schema@.ticklease_v1_await_disk(durable, current_setting('synchronous_commit'));
    return json_build_object('time', @schema@.ticklease_v1_micros(at), 'status', status, 'detail', detail);
end $$;

-- Deletes released and abandoned entries of any namespace. It waits for no lock, so it cannot deadlock.
create or replace function @schema@.ticklease_v1_purge(batch integer)
returns bigint language sql as $$
    with purged as (
        delete from @schema@.ticklease_entries
        where ctid = any (array(
            select ctid from @schema@.ticklease_entries
            where not kept and until <= now() limit batch for update skip locked))
        returning 1)
    select count(*) from purged
$$;
