-- Moves the sequence up to the clock, and never back. It runs with its owner's rights, as a role
-- that only draws numbers may not set them.
create or replace function @schema@.ticklease_v1_catch_up()
returns void language plpgsql security definer set search_path = pg_catalog as $$
declare
    clock bigint;
begin
    perform pg_advisory_xact_lock(1953063787, 1853189474);
    clock := (extract(epoch from clock_timestamp()) * 1000000)::bigint;
    if nextval('@schema@.ticklease_numbers') < clock - 500000 then
        perform setval('@schema@.ticklease_numbers', clock);
    end if;
    -- Rolling this block back frees the lock at once, and does not undo setval.
    raise sqlstate 'TL000';
    -- Without the right to set it, the sequence still counts up, and the doctor warns.
exception when sqlstate 'TL000' or insufficient_privilege then
    null;
end $$;

-- A fence or version. The sequence keeps within a second of the clock's microseconds, so numbers
-- also grow on a server that was given the rows without it, as logical replication does.
create or replace function @schema@.ticklease_v1_number()
returns bigint language plpgsql as $$
declare
    number bigint := nextval('@schema@.ticklease_numbers');
begin
    if number >= (date_part('epoch', clock_timestamp()) - 1) * 1000000 then
        return number;
    end if;
    perform @schema@.ticklease_v1_catch_up();
    return nextval('@schema@.ticklease_numbers');
end $$;
