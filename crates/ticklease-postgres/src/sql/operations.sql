-- The six operations. Each needs read committed isolation, to see what it waited for.
-- Plans are made once. Sequential scans are off, since the table may be small at that time.

create or replace function @schema@.ticklease_v1_acquire(
    ns bytea, keys bytea[], id uuid, ttl_micros bigint, new_owner bytea, new_label bytea,
    new_session bigint, waiting boolean, expected bigint, new_value bytea)
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := @schema@.ticklease_v1_lock(ns, keys);
    head @schema@.ticklease_entries;
    taken @schema@.ticklease_entries;
    number bigint;
begin
    select * into head from @schema@.ticklease_entries e where e.namespace = ns and e.key = keys[1];
    select * into taken from @schema@.ticklease_entries e
    where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys)) and @schema@.ticklease_v1_held(e, at)
    order by array_position(keys, e.key) limit 1;

    if taken.lease = id and cardinality(keys) = (
        select count(*) from @schema@.ticklease_entries e
        where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys)) and e.lease = id and e.until > at
    ) then
        number := head.fence;
        -- The client may have started a new session since its first try, and watches that one.
        update @schema@.ticklease_entries e set session = new_session
        where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys)) and e.session <> new_session;
    elsif taken.key is not null then
        if waiting and not taken.watched then
            update @schema@.ticklease_entries e set watched = true
            where e.namespace = ns and e.key = taken.key;
        end if;
        return @schema@.ticklease_v1_reply(ns, keys, at, false, 'refused', @schema@.ticklease_v1_entry(taken, at));
    elsif new_value is not null and head.version is distinct from expected then
        return @schema@.ticklease_v1_reply(ns, keys, at, false, 'refused', @schema@.ticklease_v1_entry(head, at));
    else
        number := @schema@.ticklease_v1_number();
        if new_value is not null then
            head.value := new_value;
            head.version := number;
        end if;
        update @schema@.ticklease_entries e
        set lease = id, fence = number, owner = new_owner, label = new_label, since = at,
            until = at + ttl_micros * interval '1 microsecond',
            revoked = false, watched = false, session = new_session,
            value = case when e.key = head.key and new_value is not null then new_value else e.value end,
            version = case when e.key = head.key then head.version else e.version end
        where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys));
    end if;
    return @schema@.ticklease_v1_reply(ns, keys, at, true, 'granted', json_build_object(
        'fence', number, 'value', encode(head.value, 'hex'), 'version', head.version));
end $$;

-- The three arrays have one element for each key of each lease.
create or replace function @schema@.ticklease_v1_renew(
    ns bytea, keys bytea[], ids uuid[], ttls_micros bigint[])
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := @schema@.ticklease_v1_lock(ns, keys);
    lost uuid[];
begin
    lost := array(
        select distinct r.id from unnest(keys, ids) r (key, id)
        where not (select e.lease is not distinct from r.id and not e.revoked and e.until > at
                      and (e.session is null or @schema@.ticklease_v1_held(e, at))
                   from @schema@.ticklease_entries e where e.namespace = ns and e.key = r.key));
    update @schema@.ticklease_entries e set until = at + r.ttl * interval '1 microsecond'
    from unnest(keys, ids, ttls_micros) r (key, id, ttl)
    where e.ctid = (select ctid from @schema@.ticklease_entries s where s.namespace = ns and s.key = r.key)
      and r.id <> all (lost);
    return @schema@.ticklease_v1_reply(ns, keys, at, true, 'lost',
        to_json(array(select encode(uuid_send(id), 'hex') from unnest(lost) id)));
end $$;

create or replace function @schema@.ticklease_v1_release(
    ns bytea, keys bytea[], id uuid, expected bigint, new_value bytea)
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := @schema@.ticklease_v1_lock(ns, keys);
    head @schema@.ticklease_entries;
    whole boolean;
begin
    select count(*) = cardinality(keys) into whole from @schema@.ticklease_entries e
    where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys)) and e.lease = id and @schema@.ticklease_v1_held(e, at);

    if whole and new_value is not null then
        select * into head from @schema@.ticklease_entries e where e.namespace = ns and e.key = keys[1];
        if head.version is distinct from expected then
            return @schema@.ticklease_v1_reply(ns, keys, at, false, 'refused', @schema@.ticklease_v1_entry(head, at));
        end if;
        update @schema@.ticklease_entries e
        set value = new_value, version = @schema@.ticklease_v1_number()
        where e.namespace = ns and e.key = keys[1];
    end if;

    -- A notification makes commits take turns, so there is none unless someone waits.
    perform pg_notify(@schema@.ticklease_v1_channel(ns), encode(e.key, 'hex'))
    from @schema@.ticklease_entries e
    where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys)) and e.lease = id and e.watched;

    update @schema@.ticklease_entries e
    set lease = null, fence = null, owner = null, label = null, since = null, until = null,
        revoked = false, watched = false, session = null
    where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys)) and e.lease = id;
    return @schema@.ticklease_v1_reply(ns, keys, at, whole and new_value is not null, 'released', to_json(whole));
end $$;

create or replace function @schema@.ticklease_v1_revoke(ns bytea, keys bytea[])
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := @schema@.ticklease_v1_lock(ns, keys);
    entries json;
begin
    with changed as (
        update @schema@.ticklease_entries e set revoked = true
        where e.namespace = ns and e.key = keys[1] and @schema@.ticklease_v1_held(e, at)
        returning @schema@.ticklease_v1_entry(e, at) entry)
    select coalesce(json_agg(entry), '[]') into entries from changed;
    return @schema@.ticklease_v1_reply(ns, keys, at, true, 'entries', entries);
end $$;

-- Reads the given keys, or, if that is null, a page from "low" up to but not including "high".
create or replace function @schema@.ticklease_v1_read(
    ns bytea, keys bytea[], low bytea, high bytea, page integer)
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := clock_timestamp();
    entries json[];
begin
    if current_setting('transaction_read_only') = 'on' then
        raise read_only_sql_transaction using message = 'the server is read-only, and may be stale';
    elsif keys is not null then
        entries := array(
            select @schema@.ticklease_v1_entry(e, at) from @schema@.ticklease_entries e
            where e.ctid = any (@schema@.ticklease_v1_rows(ns, keys))
              and (e.version is not null or @schema@.ticklease_v1_held(e, at))
            order by e.key);
    else
        entries := array(
            select @schema@.ticklease_v1_entry(e, at) from @schema@.ticklease_entries e
            where e.namespace = ns and e.key >= low and e.key < high
              and (e.version is not null or @schema@.ticklease_v1_held(e, at))
            order by e.key limit page);
    end if;
    return json_build_object('time', @schema@.ticklease_v1_micros(at), 'status', 'entries', 'detail', to_json(entries));
end $$;

-- A page that ends once its values have max_bytes. Their sizes are known without reading them.
create or replace function @schema@.ticklease_v1_page(
    ns bytea, low bytea, high bytea, page integer, max_bytes bigint)
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := clock_timestamp();
    entries json[];
begin
    -- It refuses a server that is read-only.
    perform @schema@.ticklease_v1_read(ns, '{}', null, null, null);
    entries := array(
        select @schema@.ticklease_v1_entry(e, at)
        from (select r.ctid as place, r.key, sum(octet_length(r.value)) filter (where r.version is not null)
                     over (order by r.key rows between unbounded preceding and 1 preceding) as before
              from @schema@.ticklease_entries r
              where r.namespace = ns and r.key >= low and r.key < high
                and (r.version is not null or @schema@.ticklease_v1_held(r, at))
              order by r.key limit page) listed
        join @schema@.ticklease_entries e on e.ctid = listed.place
        where coalesce(listed.before, 0) < max_bytes
        order by listed.key);
    return json_build_object('time', @schema@.ticklease_v1_micros(at), 'status', 'entries', 'detail', to_json(entries));
end $$;

-- A condition is on a lease if it has an id, and otherwise on a version. A null value deletes.
create or replace function @schema@.ticklease_v1_commit(
    ns bytea, if_keys bytea[], if_ids uuid[], if_versions bigint[], keys bytea[], new_values bytea[])
returns json language plpgsql set enable_seqscan = off set plan_cache_mode = force_generic_plan as $$
declare
    at timestamptz := @schema@.ticklease_v1_lock(ns, if_keys || keys);
    in_the_way json[];
    number bigint;
begin
    in_the_way := array(
        select @schema@.ticklease_v1_entry(e, at) from @schema@.ticklease_entries e
        where e.ctid = any (@schema@.ticklease_v1_rows(ns, if_keys)) and exists (
            select from unnest(if_keys, if_ids, if_versions) c (key, id, version)
            where c.key = e.key and case
                when c.id is null then e.version is distinct from c.version
                else e.lease is distinct from c.id or not @schema@.ticklease_v1_held(e, at) end)
        order by e.key);
    if cardinality(in_the_way) > 0 then
        return @schema@.ticklease_v1_reply(ns, if_keys || keys, at, false, 'entries', to_json(in_the_way));
    end if;

    for i in 1 .. cardinality(keys) loop
        if number is null and new_values[i] is not null then
            number := @schema@.ticklease_v1_number();
        end if;
        update @schema@.ticklease_entries e
        set value = new_values[i], version = case when new_values[i] is not null then number end
        where e.namespace = ns and e.key = keys[i];
    end loop;
    return @schema@.ticklease_v1_reply(ns, if_keys || keys, at, true, 'applied', to_json(number));
end $$;
