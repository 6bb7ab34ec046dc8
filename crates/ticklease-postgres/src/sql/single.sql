-- The functions of merged.sql for one lease, with the same answers. Postgres sets a statement up
-- anew in each call, and for one row that costs more than the work. So these have the plainest.

create or replace function @schema@.ticklease_v1_acquire_one(
    ns bytea, its_key bytea, id uuid, ttl_micros bigint, new_owner bytea, new_label bytea,
    new_session bigint, waiting boolean, expected bigint, new_value bytea)
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := clock_timestamp();
    configured text := current_setting('synchronous_commit');
    done json;
begin
    update @schema@.ticklease_entries e
    set lease = id, fence = @schema@.ticklease_v1_number(), owner = new_owner, label = new_label,
        since = at, until = at + ttl_micros * interval '1 microsecond',
        revoked = false, watched = false, session = new_session, value = coalesce(new_value, e.value),
        version = case when new_value is null then e.version else @schema@.ticklease_v1_number() end
    where e.namespace = ns and e.key = its_key and (e.lease is null or e.until <= at)
      and (new_value is null or e.version is not distinct from expected)
    returning json_build_array(1, e.fence, e.version, case when new_value is null then encode(e.value, 'hex') end)
    into done;

    if not found then
        return json_build_object('time', @schema@.ticklease_v1_micros(at), 'rest', array[@schema@.ticklease_v1_acquire(
            ns, array[its_key], id, ttl_micros, new_owner, new_label, new_session, waiting, expected, new_value)]);
    end if;
    configured := @schema@.ticklease_v1_await_disk(true, configured);
    return json_build_object('time', @schema@.ticklease_v1_micros(at), 'done', array[done]);
end $$;

create or replace function @schema@.ticklease_v1_release_one(
    ns bytea, its_key bytea, id uuid, expected bigint, new_value bytea)
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := clock_timestamp();
    configured text := current_setting('synchronous_commit');
    written bigint;
    rest json;
begin
    update @schema@.ticklease_entries e
    set lease = null, fence = null, owner = null, label = null, since = null, until = '-infinity',
        revoked = false, value = coalesce(new_value, e.value),
        version = case when new_value is null then e.version else @schema@.ticklease_v1_number() end
    where e.namespace = ns and e.key = its_key
      and e.lease = id and e.until > at and e.session is null and not e.watched
      and (new_value is null or e.version is not distinct from expected)
    returning case when new_value is not null then e.version end into written;

    if not found then
        rest := @schema@.ticklease_v1_release(ns, array[its_key], id, expected, new_value);
    end if;
    configured := @schema@.ticklease_v1_await_disk(new_value is not null, configured);
    if rest is not null then
        return json_build_object('time', @schema@.ticklease_v1_micros(at), 'rest', array[rest]);
    end if;
    return json_build_object('time', @schema@.ticklease_v1_micros(at), 'done', array[1], 'written', array[written]);
end $$;
