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
    -- Rows that are locked already can share one.
    number bigint := case when cardinality(keys) > 1 then @schema@.ticklease_v1_number() end;
    done json;
    places bigint[];
    rest json[] := '{}';
    answer json;
    durable boolean;
begin
    with granted as (
        update @schema@.ticklease_entries e
        set lease = ids[i], fence = coalesce(number, @schema@.ticklease_v1_number()),
            owner = owners[i], label = labels[i], since = at, until = at + ttls_micros[i] * interval '1 microsecond',
            revoked = false, watched = false, session = new_session, value = coalesce(new_values[i], e.value),
            version = case when new_values[i] is null then e.version
                           else coalesce(number, @schema@.ticklease_v1_number()) end
        from generate_subscripts(keys, 1) i
        where e.ctid = (select ctid from @schema@.ticklease_entries s where s.namespace = ns and s.key = keys[i])
          and (e.lease is null or e.until <= at)
          and (new_values[i] is null or e.version is not distinct from expected[i])
        returning i as place, e.fence, e.version,
                  case when new_values[i] is null then encode(e.value, 'hex') end as value)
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
    written bigint[];
    rest json[] := '{}';
begin
    with freed as (
        update @schema@.ticklease_entries e
        set lease = null, fence = null, owner = null, label = null, since = null, until = '-infinity',
            revoked = false, value = coalesce(new_values[i], e.value),
            version = case when new_values[i] is null then e.version else @schema@.ticklease_v1_number() end
        from (select i from generate_subscripts(keys, 1) i order by keys[i]) ordered
        where e.ctid = (select ctid from @schema@.ticklease_entries s where s.namespace = ns and s.key = keys[i])
          and e.lease = ids[i] and e.until > at and e.session is null and not e.watched
          and (new_values[i] is null or e.version is not distinct from expected[i])
        returning i as place, case when new_values[i] is not null then e.version end as version)
    select array_agg(place), array_agg(version) into places, written from freed;

    -- Among several, those that are left go again alone: locking them now would be out of order.
    if places is null and cardinality(keys) = 1 then
        rest := array[@schema@.ticklease_v1_release(ns, keys, ids[1], expected[1], new_values[1])];
    end if;
    configured := @schema@.ticklease_v1_await_disk(num_nonnulls(variadic new_values) > 0, configured);
    return json_build_object(
        'time', @schema@.ticklease_v1_micros(at), 'done', places, 'written', written, 'rest', rest);
end $$;
