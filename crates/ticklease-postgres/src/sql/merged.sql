-- Acquire and release for many leases of one key each, in one statement and one commit. The
-- usual case is one update; whatever that leaves is given to the general function. They wait only
-- briefly for a lock, so that one locked row does not hold up the rest: the client then sends
-- each by itself. Both answer {time, done: [[place, ...]], rest: [the general answers]}.
-- Rows are locked in the order of their keys, as everywhere.
--
-- A number drawn in an update is still greater than the row's last: if the row has changed since
-- the statement began, Postgres checks the conditions and draws again.

create or replace function @schema@.ticklease_v1_acquire_each(
    ns bytea, keys bytea[], ids uuid[], ttls_micros bigint[], owners bytea[], labels bytea[],
    new_session bigint, waiting boolean[], expected bigint[], new_values bytea[])
returns json language plpgsql
set enable_seqscan = off set plan_cache_mode = force_generic_plan set lock_timeout = 250 as $$
declare
    at timestamptz := case when cardinality(keys) > 1 then @schema@.ticklease_v1_lock(ns, keys)
                           else clock_timestamp() end;
    configured text := current_setting('synchronous_commit');
    done json;
    places bigint[];
    rest json[] := '{}';
    answer json;
    durable boolean;
begin
    with granted as (
        update @schema@.ticklease_entries e
        set lease = r.id, fence = @schema@.ticklease_v1_number(), owner = r.owner, label = r.label,
            since = at, until = at + r.ttl * interval '1 microsecond',
            revoked = false, watched = false, session = new_session, value = coalesce(r.value, e.value),
            version = case when r.value is null then e.version else @schema@.ticklease_v1_number() end
        from (select * from unnest(keys, ids, ttls_micros, owners, labels, expected, new_values)
              with ordinality r (key, id, ttl, owner, label, version, value, place) order by key) r
        where e.ctid = (select ctid from @schema@.ticklease_entries s where s.namespace = ns and s.key = r.key)
          and (e.lease is null or e.until <= at)
          and (r.value is null or e.version is not distinct from r.version)
        returning r.place, e.fence, e.version, case when r.value is null then encode(e.value, 'hex') end as value)
    select json_agg(json_build_array(place, fence, version, value)), array_agg(place) into done, places from granted;

    durable := places is not null;
    if cardinality(places) is distinct from cardinality(keys) then
        for i in 1 .. cardinality(keys) loop
            continue when i = any (places);
            answer := @schema@.ticklease_v1_acquire(ns, keys[i:i], ids[i], ttls_micros[i], owners[i], labels[i],
                new_session, waiting[i], expected[i], new_values[i]);
            durable := durable or answer ->> 'status' = 'granted';
            rest := rest || answer;
        end loop;
    end if;
    configured := @schema@.ticklease_v1_await_disk(durable, configured);
    return json_build_object('time', @schema@.ticklease_v1_micros(at), 'done', done, 'rest', rest);
end $$;

-- The row stays, so that the key's next lease is an update too. The purge deletes it.
create or replace function @schema@.ticklease_v1_release_each(
    ns bytea, keys bytea[], ids uuid[], expected bigint[], new_values bytea[])
returns json language plpgsql
set enable_seqscan = off set plan_cache_mode = force_generic_plan set lock_timeout = 250 as $$
declare
    at timestamptz := clock_timestamp();
    configured text := current_setting('synchronous_commit');
    places bigint[];
    rest json[] := '{}';
begin
    with freed as (
        update @schema@.ticklease_entries e
        set lease = null, fence = null, owner = null, label = null, since = null, until = '-infinity',
            revoked = false, value = coalesce(r.value, e.value),
            version = case when r.value is null then e.version else @schema@.ticklease_v1_number() end
        from (select * from unnest(keys, ids, expected, new_values)
              with ordinality r (key, id, version, value, place) order by key) r
        where e.ctid = (select ctid from @schema@.ticklease_entries s where s.namespace = ns and s.key = r.key)
          and e.lease = r.id and e.until > at and e.session is null and not e.watched
          and (r.value is null or e.version is not distinct from r.version)
        returning r.place)
    select array_agg(place) into places from freed;

    -- Among several, those that are left go again alone: locking them now would be out of order.
    if places is null and cardinality(keys) = 1 then
        rest := array[@schema@.ticklease_v1_release(ns, keys, ids[1], expected[1], new_values[1])];
    end if;
    configured := @schema@.ticklease_v1_await_disk(num_nonnulls(variadic new_values) > 0, configured);
    return json_build_object('time', @schema@.ticklease_v1_micros(at), 'done', places, 'rest', rest);
end $$;
