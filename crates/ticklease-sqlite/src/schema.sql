-- ticklease's tables, format 1. Times are microseconds since the Unix epoch.

create table if not exists ticklease_store (
    id          integer primary key check (id = 1),
    format      integer not null,
    last_number integer not null -- the greatest fence or version drawn
);

insert or ignore into ticklease_store (id, format, last_number) values (1, 1, 0);

create table if not exists ticklease_entries (
    namespace text not null,
    key       text not null,
    lease     text,
    fence     integer,
    owner     text,
    label     text,
    since     integer,
    until     integer,
    revoked   integer,
    value     blob,
    version   integer,
    primary key (namespace, key)
);

create index if not exists ticklease_entries_purge
    on ticklease_entries (until) where version is null;
