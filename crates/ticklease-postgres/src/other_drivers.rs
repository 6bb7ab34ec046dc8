//! Puts the URLs of other drivers and frameworks in libpq's words.

use ticklease_core::{
    Result,
    kit::{Host, Url, database_of_scheme, is_jdbc, split_scheme, without_r2dbc},
};

use crate::error::beyond_the_driver;

/// Options of other drivers and pools that a pasted URL may carry, and that mean nothing here.
const IGNORED: &str = "advisory_locks assumeMinServerVersion async_fallback \
    atomic_requests autosave binaryTransfer binary_parameters cancelSignalTimeout charSet \
    checkout_timeout client_encoding command_timeout conn_health_checks conn_max_age \
    connect_timeout connectTimeout connection_limit currentSchema DateStyle \
    default_query_exec_mode defaultRowFetchSize description_cache_capacity \
    disable_server_side_cursors encoding escapeSyntaxCallMode extra_float_digits \
    fallback_application_name gssdelegation gsslib hostRecheckSeconds \
    idle_in_transaction_session_timeout idle_timeout keepalives keepalives_count keepalives_idle \
    keepalives_interval krbsrvname loadBalanceHosts load_balance_hosts lock_timeout loggerLevel \
    loginTimeout logServerErrorDetail max_connection_lifetime max_idle_connection_lifetime \
    max_protocol_version min_messages min_protocol_version pgbouncer pool pool_health_check_period \
    pool_max_conn_idle_time pool_max_conn_lifetime pool_max_conn_lifetime_jitter pool_max_conns \
    pool_min_conns pool_min_idle_conns pool_timeout preferQueryMode prefer_simple_protocol \
    prepared_statement_cache_size prepared_statements preparedStatementCacheQueries \
    preparedStatementCacheSizeMiB prepareThreshold reaping_frequency reconnect \
    reWriteBatchedInserts schema_search_path search_path server_side_binding serverVersion \
    socket_timeout socketTimeout sslcompression sslnegotiation sslpassword sslsni statement_cache_capacity \
    statement_cache_mode statement_cache_size statement_limit statement_timeout stringtype supa \
    targetServerType target_session_attrs tcpKeepAlive tcp_user_timeout timeout timezone \
    uselibpqcompat useUnicode characterEncoding workaround";

/// Whether a framework writes Postgres's URLs with this scheme.
pub(crate) fn is_for_postgres(text: &str) -> bool {
    const NAMES: &str = "postgres postgresql postgresql_psycopg2 pgsql psql postgis timescale \
        timescalegis pgx pgx4 pgx5";
    database_of_scheme(text).is_some_and(|name| NAMES.split_whitespace().any(|known| known == name))
}

/// How a `+` in an option is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Plus {
    /// As the driver that the scheme names does. All but libpq read a space.
    AsItsDriver,
    /// As itself, which 0.1.0 did for every scheme.
    Literal,
}

pub(crate) fn parse(text: &str, plus: Plus) -> Result<Url> {
    let is_jdbc = is_jdbc(text);
    let text = without_r2dbc(text);
    let (base, query) = text.split_once('?').unwrap_or((text, ""));
    let (scheme, rest) = split_scheme(base).unwrap_or_default();
    let is_libpq = !is_jdbc && ["postgres", "postgresql"].contains(&scheme.as_str());
    let base = match rest {
        // A colon or an @ suggests a login, which must not become the name of a database.
        name if is_jdbc && !name.contains(['/', ':', '@']) => {
            format!("{scheme}://localhost/{name}")
        }
        _ => base.into(),
    };
    let rewrite = |pair: &str| match pair.split_once('=') {
        None if is_jdbc && pair == "ssl" => "ssl=true".into(),
        Some((name, value)) if !is_libpq && plus == Plus::AsItsDriver && may_hold_spaces(name) => {
            format!("{name}={}", value.replace('+', "%20"))
        }
        _ => pair.to_owned(),
    };
    Url::parse(&format!("{base}?{}", query.split('&').map(rewrite).collect::<Vec<_>>().join("&")))
}

/// The others name a store or a file, and must go on naming the same one.
fn may_hold_spaces(option: &str) -> bool {
    ["user", "password", "options", "application_name", "ApplicationName"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(option))
}

/// Leaves only options that libpq or ticklease has, or that nobody has.
pub(crate) fn translate(url: &mut Url, is_jdbc: bool) -> Result<()> {
    for (theirs, libpqs) in [
        ("ApplicationName", "application_name"),
        ("channelBinding", "channel_binding"),
        ("requireAuth", "require_auth"),
        ("ssl-mode", "sslmode"),
    ] {
        let value = url.take(theirs);
        set_default(url, libpqs, value);
    }
    translate_hosts(url)?;
    translate_tls(url, is_jdbc)?;
    url.options.retain(|(name, _)| !is_ignored(name));
    Ok(())
}

pub(crate) fn is_ignored(option: &str) -> bool {
    // `variables[…]` are Rails's settings for its own sessions.
    option.starts_with("variables[")
        || IGNORED.split_whitespace().any(|name| name.eq_ignore_ascii_case(option))
}

/// The last of two options counts, so a default goes first.
fn set_default(url: &mut Url, name: &str, value: Option<impl Into<String>>) {
    if let Some(value) = value {
        url.options.insert(0, (name.into(), value.into()));
    }
}

fn translate_hosts(url: &mut Url) -> Result<()> {
    // pg8000 names the socket itself, and not its folder.
    if let Some(socket) = url.take("unix_sock") {
        let (folder, port) = socket.rsplit_once("/.s.PGSQL.").unzip();
        set_default(url, "host", folder.or(Some(&socket)));
        set_default(url, "port", port);
    }
    // SQLAlchemy lists hosts as in `?host=a:5432&host=b:5432`.
    let hosts = url.options.iter().filter(|(name, _)| name == "host").map(|(_, host)| host);
    let with_port = |host: &String| {
        let is_plain = host.matches(':').count() == 1 && !host.contains(['/', ',']);
        let (name, port) = host.split_once(':').filter(|_| is_plain)?;
        Some(Host::parse_port(port).map(|port| Host::new(name, Some(port))))
    };
    if hosts.clone().next_back().and_then(with_port).is_some() {
        let host = |host| with_port(host).unwrap_or_else(|| Ok(Host::new(host, None)));
        url.hosts = hosts.map(host).collect::<Result<_>>()?;
        url.take("host");
    }
    Ok(())
}

fn translate_tls(url: &mut Url, is_jdbc: bool) -> Result<()> {
    let mut checks_certificate = true;
    match url.take("sslfactory").as_deref().map(|it| it.strip_prefix("org.postgresql.ssl.")) {
        None | Some(Some("LibPQFactory" | "jdbc4.LibPQFactory")) => {}
        Some(Some("NonValidatingFactory")) => checks_certificate = false,
        Some(_) => {
            return Err(beyond_the_driver(
                "the URL's sslfactory is a Java class",
                "in its place give sslrootcert, as a PEM file or as system",
            ));
        }
    }
    if url.take("sslidentity").is_some() {
        return Err(beyond_the_driver(
            "the URL's sslidentity is a PKCS #12 file",
            "give PEM files as sslcert and sslkey",
        ));
    }
    // Prisma's `sslcert` is the authority.
    if let Some(accept) = url.take("sslaccept") {
        let authority = url.take("sslcert");
        if accept != "accept_invalid_certs" {
            set_default(url, "sslrootcert", authority);
            let mode = url.take("sslmode").filter(|it| it != "prefer" && it != "require");
            set_default(url, "sslmode", mode.or(Some("verify-full".into())));
        }
    }
    // asyncpg's `ssl` takes a mode.
    let ssl = url.take("ssl").map(|ssl| match ssl.as_str() {
        "true" if checks_certificate => "verify-full".into(),
        "true" => "require".into(),
        "false" if is_jdbc => "prefer".into(),
        "false" => "disable".into(),
        _ => ssl,
    });
    let old = url.take("requiressl").filter(|it| it.starts_with('1')).map(|_| "require".into());
    let mode = url.take("sslmode").or(ssl).or(old);
    // node-postgres's, which Heroku's manual has.
    if mode.as_deref() == Some("no-verify") {
        url.options.extend(
            [("sslmode", "require"), ("sslrootcert", "")].map(|(a, b)| (a.into(), b.into())),
        );
    }
    set_default(url, "sslmode", mode);
    Ok(())
}
