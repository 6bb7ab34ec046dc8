-- One row. No fence or version of a purged entry is above purged_number.
create table if not exists @database@ticklease_store (
    id            tinyint not null primary key,
    format        int     not null,
    purged_number bigint  not null default 0
) engine = InnoDB;

insert ignore into @database@ticklease_store (id, format) values (1, 1);

-- Text is UTF-8 in binary columns, since a collation takes 'a', 'A' and 'a ' for one key.
-- Times are microseconds since 1970, so that no time zone matters.
create table if not exists @database@ticklease_entries (
    namespace   varbinary(128)  not null,
    name        varbinary(1536) not null,
    lease       binary(16),
    fence       bigint,
    owner       varbinary(1024),
    label       varbinary(1024),
    since       bigint,
    expires     bigint,
    revoked     boolean not null default false,
    tether      varbinary(64),
    value       mediumblob,
    version     bigint,
    value_bytes int     not null default 0,
    kept        boolean not null default false,
    last_number bigint  not null default 0,
    primary key (namespace, name),
    key ticklease_purge (kept)
) engine = InnoDB row_format = dynamic;
