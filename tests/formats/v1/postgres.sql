SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA ticklease;
CREATE FUNCTION ticklease.ticklease_v1_acquire(ns bytea, keys bytea[], id uuid, ttl_micros bigint, new_owner bytea, new_label bytea, new_session bigint, waiting boolean, expected bigint, new_value bytea) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
declare
    at timestamptz := "ticklease".ticklease_v1_lock(ns, keys);
    head "ticklease".ticklease_entries;
    taken "ticklease".ticklease_entries;
    number bigint;
begin
    select * into head from "ticklease".ticklease_entries e where e.namespace = ns and e.key = keys[1];
    select * into taken from "ticklease".ticklease_entries e
    where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys)) and "ticklease".ticklease_v1_held(e, at)
    order by array_position(keys, e.key) limit 1;
    if taken.lease = id and cardinality(keys) = (
        select count(*) from "ticklease".ticklease_entries e
        where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys)) and e.lease = id and e.until > at
    ) then
        number := head.fence;
        -- The client may have started a new session since its first try, and watches that one.
        update "ticklease".ticklease_entries e set session = new_session
        where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys)) and e.session <> new_session;
    elsif taken.key is not null then
        if waiting and not taken.watched then
            update "ticklease".ticklease_entries e set watched = true
            where e.namespace = ns and e.key = taken.key;
        end if;
        return "ticklease".ticklease_v1_reply(ns, keys, at, false, 'refused', "ticklease".ticklease_v1_entry(taken, at));
    elsif new_value is not null and head.version is distinct from expected then
        return "ticklease".ticklease_v1_reply(ns, keys, at, false, 'refused', "ticklease".ticklease_v1_entry(head, at));
    else
        number := nextval('"ticklease".ticklease_numbers');
        if new_value is not null then
            head.value := new_value;
            head.version := number;
        end if;
        update "ticklease".ticklease_entries e
        set lease = id, fence = number, owner = new_owner, label = new_label, since = at,
            until = at + ttl_micros * interval '1 microsecond',
            revoked = false, watched = false, session = new_session,
            value = case when e.key = head.key and new_value is not null then new_value else e.value end,
            version = case when e.key = head.key then head.version else e.version end
        where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys));
    end if;
    return "ticklease".ticklease_v1_reply(ns, keys, at, true, 'granted', json_build_object(
        'fence', number, 'value', encode(head.value, 'hex'), 'version', head.version));
end $$;
CREATE FUNCTION ticklease.ticklease_v1_acquire_each(ns bytea, keys bytea[], ids uuid[], ttls_micros bigint[], owners bytea[], labels bytea[], new_session bigint, waiting boolean[], expected bigint[], new_values bytea[]) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '250'
    AS $$
declare
    at timestamptz := case when cardinality(keys) > 1 then "ticklease".ticklease_v1_lock(ns, keys)
                           else clock_timestamp() end;
    configured text := current_setting('synchronous_commit');
    done json;
    places bigint[];
    rest json[] := '{}';
    answer json;
    durable boolean;
begin
    with granted as (
        update "ticklease".ticklease_entries e
        set lease = r.id, fence = nextval('"ticklease".ticklease_numbers'), owner = r.owner, label = r.label,
            since = at, until = at + r.ttl * interval '1 microsecond',
            revoked = false, watched = false, session = new_session, value = coalesce(r.value, e.value),
            version = case when r.value is null then e.version else nextval('"ticklease".ticklease_numbers') end
        from (select * from unnest(keys, ids, ttls_micros, owners, labels, expected, new_values)
              with ordinality r (key, id, ttl, owner, label, version, value, place) order by key) r
        where e.ctid = (select ctid from "ticklease".ticklease_entries s where s.namespace = ns and s.key = r.key)
          and (e.lease is null or e.until <= at)
          and (r.value is null or e.version is not distinct from r.version)
        returning r.place, e.fence, e.version, case when r.value is null then encode(e.value, 'hex') end as value)
    select json_agg(json_build_array(place, fence, version, value)), array_agg(place) into done, places from granted;
    durable := places is not null;
    if cardinality(places) is distinct from cardinality(keys) then
        for i in 1 .. cardinality(keys) loop
            continue when i = any (places);
            answer := "ticklease".ticklease_v1_acquire(ns, keys[i:i], ids[i], ttls_micros[i], owners[i], labels[i],
                new_session, waiting[i], expected[i], new_values[i]);
            durable := durable or answer ->> 'status' = 'granted';
            rest := rest || answer;
        end loop;
    end if;
    configured := "ticklease".ticklease_v1_await_disk(durable, configured);
    return json_build_object('time', "ticklease".ticklease_v1_micros(at), 'done', done, 'rest', rest);
end $$;
CREATE FUNCTION ticklease.ticklease_v1_await_disk(durable boolean, configured text) RETURNS text
    LANGUAGE sql
    AS $$
    select set_config('synchronous_commit',
        case when not durable then 'off' when configured = 'off' then 'on' else configured end, true)
$$;
CREATE FUNCTION ticklease.ticklease_v1_channel(ns bytea) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    select 'ticklease_' || left(encode(sha256(ns), 'hex'), 32)
$$;
CREATE FUNCTION ticklease.ticklease_v1_commit(ns bytea, if_keys bytea[], if_ids uuid[], if_versions bigint[], keys bytea[], new_values bytea[]) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
declare
    at timestamptz := "ticklease".ticklease_v1_lock(ns, if_keys || keys);
    in_the_way json[];
    number bigint;
begin
    in_the_way := array(
        select "ticklease".ticklease_v1_entry(e, at) from "ticklease".ticklease_entries e
        where e.ctid = any ("ticklease".ticklease_v1_rows(ns, if_keys)) and exists (
            select from unnest(if_keys, if_ids, if_versions) c (key, id, version)
            where c.key = e.key and case
                when c.id is null then e.version is distinct from c.version
                else e.lease is distinct from c.id or not "ticklease".ticklease_v1_held(e, at) end)
        order by e.key);
    if cardinality(in_the_way) > 0 then
        return "ticklease".ticklease_v1_reply(ns, if_keys || keys, at, false, 'entries', to_json(in_the_way));
    end if;
    for i in 1 .. cardinality(keys) loop
        if number is null and new_values[i] is not null then
            number := nextval('"ticklease".ticklease_numbers');
        end if;
        update "ticklease".ticklease_entries e
        set value = new_values[i], version = case when new_values[i] is not null then number end
        where e.namespace = ns and e.key = keys[i];
    end loop;
    return "ticklease".ticklease_v1_reply(ns, if_keys || keys, at, true, 'applied', to_json(number));
end $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE ticklease.ticklease_entries (
    namespace bytea NOT NULL,
    key bytea NOT NULL,
    lease uuid,
    fence bigint,
    owner bytea,
    label bytea,
    since timestamp with time zone,
    until timestamp with time zone,
    revoked boolean DEFAULT false NOT NULL,
    watched boolean DEFAULT false NOT NULL,
    session bigint,
    value bytea,
    version bigint,
    kept boolean GENERATED ALWAYS AS ((version IS NOT NULL)) STORED
)
WITH (fillfactor='70');
CREATE FUNCTION ticklease.ticklease_v1_entry(e ticklease.ticklease_entries, at timestamp with time zone) RETURNS json
    LANGUAGE plpgsql
    AS $$
begin
    return json_build_object(
        'key', encode(e.key, 'hex'), 'value', encode(e.value, 'hex'), 'version', e.version,
        'holder', case when "ticklease".ticklease_v1_held(e, at) then json_build_object(
            'lease', encode(uuid_send(e.lease), 'hex'), 'fence', e.fence,
            'owner', encode(e.owner, 'hex'), 'label', encode(e.label, 'hex'),
            'since', "ticklease".ticklease_v1_micros(e.since),
            'until', "ticklease".ticklease_v1_micros(e.until),
            'revoked', e.revoked, 'tethered', e.session is not null) end);
end $$;
CREATE FUNCTION ticklease.ticklease_v1_held(e ticklease.ticklease_entries, at timestamp with time zone) RETURNS boolean
    LANGUAGE sql
    AS $$
    select case when e.until is null or e.until <= at then false
                when e.session is null then true
                else not pg_try_advisory_xact_lock_shared(e.session) end
$$;
CREATE FUNCTION ticklease.ticklease_v1_lock(ns bytea, keys bytea[]) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    AS $$
begin
    insert into "ticklease".ticklease_entries as e (namespace, key)
    select distinct ns, k from unnest(keys) k order by k
    on conflict (namespace, key) do update set watched = e.watched where false;
    return clock_timestamp();
end $$;
CREATE FUNCTION ticklease.ticklease_v1_micros(t timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    select (extract(epoch from t) * 1000000)::bigint
$$;
CREATE FUNCTION ticklease.ticklease_v1_purge(batch integer) RETURNS bigint
    LANGUAGE sql
    AS $$
    with purged as (
        delete from "ticklease".ticklease_entries
        where ctid = any (array(
            select ctid from "ticklease".ticklease_entries
            where not kept and until <= now() limit batch for update skip locked))
        returning 1)
    select count(*) from purged
$$;
CREATE FUNCTION ticklease.ticklease_v1_read(ns bytea, keys bytea[], low bytea, high bytea, page integer) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
declare
    at timestamptz := clock_timestamp();
    entries json[];
begin
    if current_setting('transaction_read_only') = 'on' then
        raise read_only_sql_transaction using message = 'the server is read-only, and may be stale';
    elsif keys is not null then
        entries := array(
            select "ticklease".ticklease_v1_entry(e, at) from "ticklease".ticklease_entries e
            where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys))
              and (e.version is not null or "ticklease".ticklease_v1_held(e, at))
            order by e.key);
    else
        entries := array(
            select "ticklease".ticklease_v1_entry(e, at) from "ticklease".ticklease_entries e
            where e.namespace = ns and e.key >= low and e.key < high
              and (e.version is not null or "ticklease".ticklease_v1_held(e, at))
            order by e.key limit page);
    end if;
    return json_build_object('time', "ticklease".ticklease_v1_micros(at), 'status', 'entries', 'detail', to_json(entries));
end $$;
CREATE FUNCTION ticklease.ticklease_v1_release(ns bytea, keys bytea[], id uuid, expected bigint, new_value bytea) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
declare
    at timestamptz := "ticklease".ticklease_v1_lock(ns, keys);
    head "ticklease".ticklease_entries;
    whole boolean;
begin
    select count(*) = cardinality(keys) into whole from "ticklease".ticklease_entries e
    where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys)) and e.lease = id and "ticklease".ticklease_v1_held(e, at);
    if whole and new_value is not null then
        select * into head from "ticklease".ticklease_entries e where e.namespace = ns and e.key = keys[1];
        if head.version is distinct from expected then
            return "ticklease".ticklease_v1_reply(ns, keys, at, false, 'refused', "ticklease".ticklease_v1_entry(head, at));
        end if;
        update "ticklease".ticklease_entries e
        set value = new_value, version = nextval('"ticklease".ticklease_numbers')
        where e.namespace = ns and e.key = keys[1];
    end if;
    -- A notification makes commits take turns, so there is none unless someone waits.
    perform pg_notify("ticklease".ticklease_v1_channel(ns), encode(e.key, 'hex'))
    from "ticklease".ticklease_entries e
    where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys)) and e.lease = id and e.watched;
    update "ticklease".ticklease_entries e
    set lease = null, fence = null, owner = null, label = null, since = null, until = null,
        revoked = false, watched = false, session = null
    where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys)) and e.lease = id;
    return "ticklease".ticklease_v1_reply(ns, keys, at, whole and new_value is not null, 'released', to_json(whole));
end $$;
CREATE FUNCTION ticklease.ticklease_v1_release_each(ns bytea, keys bytea[], ids uuid[], expected bigint[], new_values bytea[]) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    SET lock_timeout TO '250'
    AS $$
declare
    at timestamptz := clock_timestamp();
    configured text := current_setting('synchronous_commit');
    places bigint[];
    rest json[] := '{}';
begin
    with freed as (
        update "ticklease".ticklease_entries e
        set lease = null, fence = null, owner = null, label = null, since = null, until = '-infinity',
            revoked = false, value = coalesce(r.value, e.value),
            version = case when r.value is null then e.version else nextval('"ticklease".ticklease_numbers') end
        from (select * from unnest(keys, ids, expected, new_values)
              with ordinality r (key, id, version, value, place) order by key) r
        where e.ctid = (select ctid from "ticklease".ticklease_entries s where s.namespace = ns and s.key = r.key)
          and e.lease = r.id and e.until > at and e.session is null and not e.watched
          and (r.value is null or e.version is not distinct from r.version)
        returning r.place)
    select array_agg(place) into places from freed;
    -- Among several, those that are left go again alone: locking them now would be out of order.
    if places is null and cardinality(keys) = 1 then
        rest := array["ticklease".ticklease_v1_release(ns, keys, ids[1], expected[1], new_values[1])];
    end if;
    configured := "ticklease".ticklease_v1_await_disk(num_nonnulls(variadic new_values) > 0, configured);
    return json_build_object('time', "ticklease".ticklease_v1_micros(at), 'done', places, 'rest', rest);
end $$;
CREATE FUNCTION ticklease.ticklease_v1_renew(ns bytea, keys bytea[], ids uuid[], ttls_micros bigint[]) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
declare
    at timestamptz := "ticklease".ticklease_v1_lock(ns, keys);
    lost uuid[];
begin
    lost := array(
        select distinct r.id from unnest(keys, ids) r (key, id)
        where not (select e.lease is not distinct from r.id and not e.revoked and e.until > at
                      and (e.session is null or "ticklease".ticklease_v1_held(e, at))
                   from "ticklease".ticklease_entries e where e.namespace = ns and e.key = r.key));
    update "ticklease".ticklease_entries e set until = at + r.ttl * interval '1 microsecond'
    from unnest(keys, ids, ttls_micros) r (key, id, ttl)
    where e.ctid = (select ctid from "ticklease".ticklease_entries s where s.namespace = ns and s.key = r.key)
      and r.id <> all (lost);
    return "ticklease".ticklease_v1_reply(ns, keys, at, true, 'lost',
        to_json(array(select encode(uuid_send(id), 'hex') from unnest(lost) id)));
end $$;
CREATE FUNCTION ticklease.ticklease_v1_reply(ns bytea, keys bytea[], at timestamp with time zone, durable boolean, status text, detail json) RETURNS json
    LANGUAGE plpgsql
    AS $$
begin
    delete from "ticklease".ticklease_entries e
    where e.ctid = any ("ticklease".ticklease_v1_rows(ns, keys)) and e.lease is null and e.version is null;
    perform "ticklease".ticklease_v1_await_disk(durable, current_setting('synchronous_commit'));
    return json_build_object('time', "ticklease".ticklease_v1_micros(at), 'status', status, 'detail', detail);
end $$;
CREATE FUNCTION ticklease.ticklease_v1_revoke(ns bytea, keys bytea[]) RETURNS json
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
declare
    at timestamptz := "ticklease".ticklease_v1_lock(ns, keys);
    entries json;
begin
    with changed as (
        update "ticklease".ticklease_entries e set revoked = true
        where e.namespace = ns and e.key = keys[1] and "ticklease".ticklease_v1_held(e, at)
        returning "ticklease".ticklease_v1_entry(e, at) entry)
    select coalesce(json_agg(entry), '[]') into entries from changed;
    return "ticklease".ticklease_v1_reply(ns, keys, at, true, 'entries', entries);
end $$;
CREATE FUNCTION ticklease.ticklease_v1_rows(ns bytea, keys bytea[]) RETURNS tid[]
    LANGUAGE plpgsql STABLE
    AS $$
begin
    return array(select (select ctid from "ticklease".ticklease_entries e where e.namespace = ns and e.key = k)
                 from unnest(keys) k);
end $$;
CREATE SEQUENCE ticklease.ticklease_numbers
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    MAXVALUE 9007199254740991
    CACHE 1;
CREATE TABLE ticklease.ticklease_store (
    id boolean DEFAULT true NOT NULL,
    format integer NOT NULL,
    CONSTRAINT ticklease_store_id_check CHECK (id)
);
COPY ticklease.ticklease_entries (namespace, key, lease, fence, owner, label, since, until, revoked, watched, session, value, version) FROM stdin;
\\x73616d706c6520c3a9	\\x6b3a646f6e65	\N	\N	\N	\N	\N	-infinity	f	f	\N	\\x7b22666f726d6174223a312c227363686564756c65223a7b226576657279223a223336353064222c226f6666736574223a223168227d2c226c617374223a7b227469636b223a22323031392d31322d32305430313a30303a30305a222c22617474656d7074223a312c2274726967676572223a2263616c6c222c226c65617365223a226131373765653332623036353762386366613931333735646331306337346530222c226f776e6572223a22777269746572222c2273746172746564223a22323032362d31322d32355430393a34313a32372e3132313537363235365a222c22656e646564223a22323032362d31322d32355430393a34313a32372e3132363931353534395a222c226f7574636f6d65223a2273756363657373227d2c226c6173745f73756363657373223a7b227469636b223a22323031392d31322d32305430313a30303a30305a222c22617474656d7074223a312c2274726967676572223a2263616c6c222c226c65617365223a226131373765653332623036353762386366613931333735646331306337346530222c226f776e6572223a22777269746572222c2273746172746564223a22323032362d31322d32355430393a34313a32372e3132313537363235365a222c22656e646564223a22323032362d31322d32355430393a34313a32372e3132363931353534395a222c226f7574636f6d65223a2273756363657373227d2c22706175736564223a7b226279223a22777269746572222c226174223a22323032362d31322d32355430393a34313a32372e31333030323536345a227d2c22636865636b706f696e74223a226347466e5a51442f227d	4
\\x73616d706c6520c3a9	\\x6b3a6661696c6564	\N	\N	\N	\N	\N	-infinity	f	f	\N	\\x7b22666f726d6174223a312c227363686564756c65223a7b2263726f6e223a2233302032202a202a202a222c22747a223a224575726f70652f5061726973227d2c226c617374223a7b227469636b223a22323032362d31322d32355430313a33303a30305a222c22617474656d7074223a312c2274726967676572223a22666f726365222c226c65617365223a226263303065616330646532363739623033363130623635326636616439323865222c226f776e6572223a22777269746572222c2273746172746564223a22323032362d31322d32355430393a34313a32372e3133313839323230325a222c22656e646564223a22323032362d31322d32355430393a34313a32372e3133333733393435325a222c226f7574636f6d65223a226661696c757265222c226572726f72223a2269742062726f6b65227d7d	6
\\x73616d706c6520c3a9	\\x723a363a6c65646765722f323a75702f3030373236353633366637323634	\N	\N	\N	\N	\N	\N	f	f	\N	\\x7b22666f726d6174223a312c22746f6d6273746f6e65223a66616c73652c227772697474656e223a22323032362d31322d32355430393a34313a32372e3133353632313637365a227d	7
\\x73616d706c6520c3a9	\\x743a363a6c65646765722f7570	\N	\N	\N	\N	\N	\N	f	f	\N	\\x7b22666f726d6174223a312c227475726e223a307d	7
\\x73616d706c6520c3a9	\\x723a363a6c65646765722f343a646f776e2f373436663664363237333734366636653635	\N	\N	\N	\N	\N	\N	f	f	\N	\\x7b22666f726d6174223a312c22746f6d6273746f6e65223a747275652c227772697474656e223a22323032362d31322d32355430393a34313a32372e3133363939323539395a227d	8
\\x73616d706c6520c3a9	\\x743a363a6c65646765722f646f776e	\N	\N	\N	\N	\N	\N	f	f	\N	\\x7b22666f726d6174223a312c2265706f6368223a382c22646f776e5f73696e6365223a22323032362d31322d32355430393a34313a32372e3133383237313433325a222c227475726e223a307d	9
\\x73616d706c6520c3a9	\\x6b3a61	845f9c6a-ef83-4edb-7826-eb70aef25a8e	10	\\x777269746572	\\x6c6162656c20c3a9	2026-12-25 23:41:27.139573+14	2126-12-01 23:41:27.153964+14	f	f	\N	\N	\N
\\x73616d706c6520c3a9	\\x6b3a62	845f9c6a-ef83-4edb-7826-eb70aef25a8e	10	\\x777269746572	\\x6c6162656c20c3a9	2026-12-25 23:41:27.139573+14	2126-12-01 23:41:27.153964+14	f	f	\N	\N	\N
\.
COPY ticklease.ticklease_store (id, format) FROM stdin;
t	1
\.
SELECT pg_catalog.setval('ticklease.ticklease_numbers', 10, true);
ALTER TABLE ONLY ticklease.ticklease_entries
    ADD CONSTRAINT ticklease_entries_pkey PRIMARY KEY (namespace, key);
ALTER TABLE ONLY ticklease.ticklease_store
    ADD CONSTRAINT ticklease_store_pkey PRIMARY KEY (id);
CREATE INDEX ticklease_entries_purge ON ticklease.ticklease_entries USING btree (namespace, key) WHERE (NOT kept);
