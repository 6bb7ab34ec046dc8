//! Reads a URL as another Redis client writes it, and gives it in this backend's own words.

use ticklease_core::{
    Error, Result,
    kit::{Url, split_scheme},
};

/// The schemes of other clients. Those for Sentinel are taken only to say what to write.
pub(crate) const SCHEMES: [&str; 5] =
    ["unix", "redis-socket", "sentinel", "redis-sentinel", "rediss-sentinel"];

/// The names that redis-py, Celery and Lettuce have for this backend's options.
const SYNONYMS: [(&str, &str); 6] = [
    ("database", "db"),
    ("virtual_host", "db"),
    ("ssl_ca_certs", "cacert"),
    ("ssl_ca_path", "cacertdir"),
    ("ssl_certfile", "cert"),
    ("ssl_keyfile", "key"),
];

/// These tune another client's pool, timeouts or decoding, and choose neither a store nor a check.
const IGNORED: &str = "client_class client_name clientName conn_max_idle_time conn_max_lifetime \
    connect_timeout decode_responses dial_timeout encoding encoding_errors family \
    health_check_interval lib_name lib_version libraryName libraryVersion max_active_conns \
    max_connections max_idle_conns max_retries max_retry_backoff min_idle_conns min_retry_backoff \
    pool_fifo pool_size pool_timeout protocol read_timeout reconnect_attempts retry_on_error \
    retry_on_timeout socket_connect_timeout socket_keepalive socket_read_size socket_timeout timeout \
    visibility_timeout write_timeout";

pub(crate) fn parse(text: &str) -> Result<Url> {
    let scheme = split_scheme(text).map(|(scheme, _)| scheme).unwrap_or_default();
    if scheme == "sentinel" || scheme.ends_with("-sentinel") {
        return Err(Error::invalid(
            "write a URL for Sentinel as redis+sentinel://:PASSWORD@HOST1,HOST2/MASTER/DB, with rediss for TLS",
        ));
    }
    // The redis crate's way to turn the checks off.
    let insecure = text.strip_suffix("#insecure");
    let mut url = Url::parse(insecure.unwrap_or(text))?;
    if insecure.is_some() {
        set(&mut url, "insecure", "true");
    }
    if matches!(&*scheme, "unix" | "redis-socket" | "redis+socket") {
        if !url.hosts.is_empty() {
            return Err(Error::invalid(
                "a socket needs its absolute path, as in redis+unix:///run/redis.sock",
            ));
        }
        url.scheme = "redis+unix".into();
    }
    for name in IGNORED.split_whitespace() {
        url.take(name);
    }
    // As in redis-py, the certificate's file may hold the key too.
    if let Some((_, both)) = url.options.iter().find(|(name, _)| name == "ssl_certfile") {
        url.options.insert(0, ("key".into(), both.clone()));
    }
    for (name, _) in &mut url.options {
        if let Some((_, own)) = SYNONYMS.iter().find(|it| it.0.eq_ignore_ascii_case(name)) {
            *name = (*own).into();
        }
    }
    let [user, password] =
        ["username", "password"].map(|name| url.take(name).filter(|text| !text.is_empty()));
    url.user = url.user.take().or(user);
    url.password = url.password.take().or(password);
    translate_tls(&mut url)?;
    Ok(url)
}

fn translate_tls(url: &mut Url) -> Result<()> {
    if take_flag(url, "ssl")?.is_some_and(|asked| asked != has_tls(url)) {
        return Err(Error::invalid(
            "the URL's ssl contradicts its scheme; write rediss:// for TLS, and redis:// for none",
        ));
    }
    match url.take("ssl_cert_reqs").map(|mode| mode.to_ascii_lowercase()).as_deref() {
        Some("none" | "cert_none" | "ssl.cert_none") => set(url, "insecure", "true"),
        // A server always shows a certificate, so to a client these two are the same.
        Some(mode) if mode.ends_with("required") || mode.ends_with("optional") => {}
        Some(_) => {
            return Err(Error::invalid("the URL's ssl_cert_reqs is required, optional or none"));
        }
        None => {}
    }
    match url.take("verifyPeer").map(|mode| mode.to_ascii_lowercase()).as_deref() {
        Some("none") => set(url, "insecure", "true"),
        Some("ca") => set(url, "ssl_check_hostname", "false"),
        Some("full") | None => {}
        Some(_) => return Err(Error::invalid("the URL's verifyPeer is FULL, CA or NONE")),
    }
    if take_flag(url, "skip_verify")? == Some(true) {
        set(url, "insecure", "true");
    }
    Ok(())
}

pub(crate) fn has_tls(url: &Url) -> bool {
    matches!(url.scheme.split('+').next(), Some("rediss" | "valkeys"))
}

/// Removes an option that is true or false.
pub(crate) fn take_flag(url: &mut Url, name: &str) -> Result<Option<bool>> {
    let parse = |value: String| match &*value.to_ascii_lowercase() {
        "true" | "yes" | "1" => Ok(true),
        "false" | "no" | "0" => Ok(false),
        _ => Err(Error::invalid(format!("the URL's {name} is true or false"))),
    };
    url.take(name).map(parse).transpose()
}

/// The last value counts, so one that the URL itself gives for `name` wins.
fn set(url: &mut Url, name: &str, value: &str) {
    url.options.insert(0, (name.into(), value.into()));
}
