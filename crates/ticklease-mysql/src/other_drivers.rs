//! Reads the URLs of other drivers and frameworks.

use sqlx::mysql::MySqlSslMode;
use ticklease_core::{
    Error, Result,
    kit::{Url, database_of_scheme, is_jdbc, split_scheme, without_r2dbc},
};

const NAMES: &str = "mysql mariadb mysql2 trilogy mysqlgis mysql-connector";

/// Options of other drivers and pools that a pasted URL may carry, and that mean nothing here.
const IGNORED: &str = "allowMultiQueries allowNativePasswords allowPublicKeyRetrieval \
    atomic_requests auth_plugin autocommit autoReconnect autoReconnectForPools binary_prefix \
    cachePrepStmts cacheResultSetMetadata cacheServerConfiguration characterEncoding \
    characterSetResults charset checkout_timeout clientFoundRows collation conn_health_checks \
    conn_max_age connect_timeout connection_limit connectionAttributes connectionCollation \
    connectionLimit connectionTimeZone connectTimeout createDatabaseIfNotExist databaseTerm \
    defaultFetchSize elideSetAutoCommits enabledTLSProtocols encoding failOverReadOnly \
    forceConnectionTimeZoneToSession idle_timeout init_command interpolateParams isolation_level \
    loc local_infile maintainTimeStats max_connection_lifetime max_idle_connection_lifetime \
    maxAllowedPacket maxReconnects multipleStatements multiStatements nullCatalogMeansCurrent \
    nullDatabaseMeansCurrent parseTime permitMysqlScheme pool pool_timeout prepStmtCacheSize \
    prepStmtCacheSqlLimit preserveInstants read_timeout readTimeout reaping_frequency reconnect \
    rejectReadOnly rewriteBatchedStatements serverTimezone serverVersion serverZoneId \
    sessionVariables socket_timeout socketTimeout sql_mode statement-cache-capacity tcpKeepAlive \
    time_zone timeout timezone tinyInt1isBit tlsVersions use_pure use_unicode useAffectedRows \
    useCompression useCursorFetch useJDBCCompliantTimezoneShift useLegacyDatetimeCode \
    useLocalSessionState useLocalTransactionState useServerPrepStmts useTimezone useUnicode \
    write_timeout writeTimeout zeroDateTimeBehavior";

/// The backend's name for an option, and the others that it goes by.
const SYNONYMS: [(&str, &str); 6] = [
    ("user", "username"),
    ("socket", "unix_socket socketPath localSocket"),
    ("ssl-mode", "sslmode ssl_mode"),
    ("cacert", "ssl-ca ssl_ca sslca serverSslCert"),
    ("cert", "ssl-cert ssl_cert sslcert"),
    ("key", "ssl-key ssl_key sslkey"),
];

/// Whether a framework writes MySQL's URLs with this scheme.
pub(crate) fn is_for_mysql(text: &str) -> bool {
    database_of_scheme(text).is_some_and(|name| NAMES.split(' ').any(|known| known == name))
}

/// The URL with the backend's own names for its options, and without those that it ignores.
pub(crate) fn parse(text: &str) -> Result<Url> {
    let (scheme, rest) = split_scheme(without_r2dbc(text)).unwrap_or_default();
    // JDBC's ways to choose among the hosts. The one that takes writes is always chosen.
    let modes = ["replication:", "sequential:", "failover:", "aurora:"];
    let rest = modes.iter().find_map(|mode| rest.strip_prefix(mode)).unwrap_or(rest);
    let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
    let plus_is_space = scheme.contains('+') || is_jdbc(text) && scheme == "mysql";
    let rewrite = |pair: &str| match pair.split_once('=') {
        Some((name @ ("user" | "password"), value)) if plus_is_space => {
            format!("{name}={}", value.replace('+', "%20"))
        }
        _ => pair.to_owned(),
    };
    let query = query.split('&').map(rewrite).collect::<Vec<_>>().join("&");
    let base = if base.is_empty() { "//".into() } else { without_tcp(base) };
    let mut url = Url::parse(&format!("{scheme}:{base}?{query}"))?;

    let has_sslaccept = url.options.iter().any(|(name, _)| name == "sslaccept");
    let is_in = |list: &str, name: &str| list.split(' ').any(|it| it.eq_ignore_ascii_case(name));
    url.options.retain(|(name, _)| !is_in(IGNORED, name) && !name.starts_with("variables["));
    for (name, _) in &mut url.options {
        if has_sslaccept && name == "sslcert" {
            // Prisma's name for the authority.
            *name = "cacert".into();
        } else if let Some((ours, _)) = SYNONYMS.iter().find(|(_, theirs)| is_in(theirs, name)) {
            *name = (*ours).into();
        }
    }
    Ok(url)
}

/// Go's tools write the host as `tcp(db:3306)`.
fn without_tcp(base: &str) -> String {
    let start = base.rfind('@').map_or(2, |at| at + 1);
    let inner = base.get(start..).and_then(|host| host.strip_prefix("tcp(")?.split_once(')'));
    inner.map_or_else(|| base.into(), |(host, path)| format!("{}{host}{path}", &base[..start]))
}

/// Removes every option that says how strict TLS is. `ssl-mode` decides, or else the strictest.
pub(crate) fn take_ssl_mode(url: &mut Url) -> Result<MySqlSslMode> {
    use MySqlSslMode::{Disabled, Preferred, Required, VerifyCa, VerifyIdentity};
    const ON: &str = "true 1 yes";
    const OFF: &str = "false 0 no";
    // Each option's values. `None` asks for nothing.
    type Meanings<'a> = &'a [(&'a str, Option<MySqlSslMode>)];
    let options: [(&str, Meanings<'_>); 10] = [
        (
            "ssl-mode",
            &[
                ("disabled disable", Some(Disabled)),
                ("preferred prefer", Some(Preferred)),
                ("required require trust", Some(Required)),
                ("verify_ca verify-ca", Some(VerifyCa)),
                ("verify_identity verify-identity verify-full", Some(VerifyIdentity)),
            ],
        ),
        (
            "tls",
            &[
                (ON, Some(VerifyIdentity)),
                (OFF, Some(Disabled)),
                ("skip-verify", Some(Required)),
                ("preferred", Some(Preferred)),
            ],
        ),
        ("ssl", &[(ON, Some(VerifyIdentity)), (OFF, Some(Disabled))]),
        (
            "sslaccept",
            &[("strict", Some(VerifyIdentity)), ("accept_invalid_certs", Some(Required))],
        ),
        ("useSSL", &[(ON, Some(Required)), (OFF, Some(Disabled))]),
        ("requireSSL", &[(ON, Some(Required)), (OFF, None)]),
        ("verifyServerCertificate", &[(ON, Some(VerifyCa)), (OFF, None)]),
        ("ssl_disabled", &[(ON, Some(Disabled)), (OFF, None)]),
        ("ssl_verify_cert", &[(ON, Some(VerifyCa)), (OFF, None)]),
        ("ssl_verify_identity", &[(ON, Some(VerifyIdentity)), (OFF, None)]),
    ];
    let mut asked = Vec::new();
    for (name, meanings) in options {
        let Some(value) = url.take(name) else { continue };
        let is_given = |words: &str| words.split(' ').any(|word| word.eq_ignore_ascii_case(&value));
        let (_, mode) = meanings.iter().find(|(words, _)| is_given(words)).ok_or_else(|| {
            Error::invalid(format!(
                "the URL's {name} has an unknown value; give ssl-mode as DISABLED, PREFERRED, \
                 REQUIRED, VERIFY_CA or VERIFY_IDENTITY"
            ))
        })?;
        asked.extend(mode.map(|mode| (name == "ssl-mode", mode)));
    }
    let strictness = |mode: MySqlSslMode| match mode {
        Disabled => 0,
        Preferred => 1,
        Required => 2,
        VerifyCa => 3,
        VerifyIdentity => 4,
    };
    let has_ca = url.options.iter().any(|(name, _)| name.eq_ignore_ascii_case("cacert"));
    Ok(match asked.into_iter().max_by_key(|(decides, mode)| (*decides, strictness(*mode))) {
        // An authority that was named is meant to be checked.
        None | Some((false, Preferred | Required)) if has_ca => VerifyCa,
        None => Preferred,
        Some((_, mode)) => mode,
    })
}
