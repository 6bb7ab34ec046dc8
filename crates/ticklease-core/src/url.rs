//! Store URLs, which general URL parsers refuse (`h1:1,h2:2`) or misread (a raw `/` in a password).

use std::fmt;

use percent_encoding::percent_decode_str;

use crate::{Error, Result, text::quoted};

/// Splits `url` into its scheme, in lower case and without a leading `jdbc:`, and what follows
/// the scheme's colon.
pub fn split_scheme(url: &str) -> Option<(String, &str)> {
    let (scheme, rest) = url.split_once(':')?;
    let well_formed = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
    match scheme.to_ascii_lowercase() {
        _ if !well_formed => None,
        scheme if scheme == "jdbc" && !rest.starts_with("jdbc:") => split_scheme(rest),
        scheme => Some((scheme, rest)),
    }
}

/// The database that a framework's scheme names: `mysql` for `db+mysql+pymysql://`.
pub fn database_of_scheme(url: &str) -> Option<String> {
    let (scheme, _) = split_scheme(without_r2dbc(url))?;
    // Celery puts a word before SQLAlchemy's scheme, which has the driver after it. Django's
    // may be the path of a module.
    let name = scheme.split('+').find(|it| !["db", "sqla", "sqlalchemy"].contains(it))?;
    name.rsplit('.').next().map(String::from)
}

/// Whether `url` starts with `jdbc:`.
pub fn is_jdbc(url: &str) -> bool {
    url.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("jdbc:"))
}

/// `url` without a leading `r2dbc:` or `r2dbc:pool:`.
pub fn without_r2dbc(url: &str) -> &str {
    url.strip_prefix("r2dbc:").map_or(url, |rest| rest.strip_prefix("pool:").unwrap_or(rest))
}

/// A server's address.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Host {
    /// A name, an IP address without brackets, or a socket's path.
    pub name: String,
    /// The port, if the URL gave one.
    pub port: Option<u16>,
}

impl Host {
    /// A host from its parts.
    pub fn new(name: impl Into<String>, port: Option<u16>) -> Self {
        Self { name: name.into(), port }
    }

    fn parse(text: &str) -> Result<Self> {
        let (name, port) = match text.strip_prefix('[') {
            Some(rest) => {
                let (name, rest) =
                    rest.split_once(']').ok_or_else(|| bad("has a [ without its ]"))?;
                (name, (!rest.is_empty()).then(|| rest.strip_prefix(':').unwrap_or("none")))
            }
            None if text.matches(':').count() > 1 => {
                return Err(bad(
                    "has a host with several colons; put an IPv6 address in brackets, as in [::1]:5432",
                ));
            }
            None => text.split_once(':').map_or((text, None), |(name, port)| (name, Some(port))),
        };
        if name.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(bad("has a space or a control character in a host's name"));
        }
        Ok(Self::new(decode(name)?, port.map(Self::parse_port).transpose()?))
    }

    /// Reads a port. The error does not repeat the text, which may be a misplaced password.
    pub fn parse_port(text: &str) -> Result<u16> {
        let port = text.parse().ok().filter(|port| *port != 0);
        port.ok_or_else(|| bad("has a port that is not a number from 1 to 65535"))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name.contains(':') {
            write!(f, "[{}]", self.name)?
        } else {
            f.write_str(&self.name)?
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

/// `scheme://user:password@host:port,host:port/path?name=value`, percent-decoded.
///
/// `Display` and `Debug` show the scheme, the hosts and the path, and nothing that may be secret.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Url {
    /// In lower case.
    pub scheme: String,
    /// `None` if it is missing or empty.
    pub user: Option<String>,
    /// `None` if it is missing or empty.
    pub password: Option<String>,
    /// Empty if the URL names no host.
    pub hosts: Vec<Host>,
    /// Without its leading slash.
    pub path: String,
    /// The options that have not been [taken](Self::take), in order.
    pub options: Vec<(String, String)>,
    has_password_option: bool,
}

impl Url {
    /// Parses a URL. No error repeats any of its text.
    pub fn parse(text: &str) -> Result<Self> {
        let (scheme, rest) = split_scheme(text.trim()).ok_or_else(|| bad("has no scheme"))?;
        let rest = rest.strip_prefix("//").ok_or_else(|| bad("needs // after its scheme"))?;
        let (authority, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let (path, query) = tail.split_once('?').unwrap_or((tail, ""));
        if rest.contains('#') || has_raw_credentials(authority, path, query) {
            return Err(unencoded());
        }
        if names_password(authority) || names_password(path) {
            return Err(bad(
                "has an option before its ?; write them as in /app?user=me&password=secret",
            ));
        }
        // The password would become part of a user's name, say, which servers repeat in errors.
        let mut pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        if pairs.any(|(_, value)| names_password(value)) {
            return Err(bad(
                "has a password inside another option; put & between them, as in ?user=me&password=secret",
            ));
        }
        let (credentials, hosts) = authority.split_once('@').unwrap_or(("", authority));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let options = query.split('&').filter(|pair| !pair.is_empty()).map(|pair| {
            let (name, value) = pair
                .split_once('=')
                .ok_or_else(|| bad("has an option without =; in a value, write & as %26"))?;
            Ok((decode(name)?, decode(value)?))
        });
        Ok(Self {
            scheme,
            user: Some(decode(user)?).filter(|user| !user.is_empty()),
            password: Some(decode(password)?).filter(|password| !password.is_empty()),
            hosts: hosts
                .split(',')
                .filter(|h| !h.is_empty())
                .map(Host::parse)
                .collect::<Result<_>>()?,
            path: decode(path.strip_prefix('/').unwrap_or(path))?,
            options: options.collect::<Result<_>>()?,
            has_password_option: names_password(query),
        })
    }

    /// Removes an option, whatever its case, and returns its last value.
    pub fn take(&mut self, name: &str) -> Option<String> {
        let taken = self.options.extract_if(.., |option| option.0.eq_ignore_ascii_case(name));
        taken.last().map(|option| option.1)
    }

    /// Removes an option that holds a whole number from `min` to `max`.
    pub fn take_number(&mut self, name: &str, min: usize, max: usize) -> Result<Option<usize>> {
        let parse = |value: String| {
            let number = value.parse().ok().filter(|number| (min..=max).contains(number));
            number.ok_or_else(|| bad(&format!("needs a number from {min} to {max} for {name}")))
        };
        self.take(name).map(parse).transpose()
    }

    /// Removes the option `release`, and tells whether it is `disconnect`.
    pub fn take_release_on_disconnect(&mut self) -> Result<bool> {
        match self.take("release").as_deref() {
            None | Some("expiry") => Ok(false),
            Some("disconnect") => Ok(true),
            Some(_) => Err(Error::invalid("the URL's release option is expiry or disconnect")),
        }
    }

    /// Fails if an option is left, since a mistyped one would weaken a guarantee in silence.
    /// `known` lists the backend's options for the message.
    pub fn refuse_other_options(&self, known: &str) -> Result<()> {
        match self.options.first() {
            // It may be the rest of a password that holds a raw &.
            Some(_) if self.has_password_option => Err(bad(&format!(
                "has an unknown option, or a password with & not written as %26; it takes {known}"
            ))),
            Some((name, _)) => {
                Err(bad(&format!("has the unknown option {}; it takes {known}", quoted(name))))
            }
            None => Ok(()),
        }
    }
}

fn names_password(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains("password=") || text.contains("pwd=")
}

/// Whether an `@` stands where only a raw `/`, `?` or `@` in the credentials can have put it.
fn has_raw_credentials(authority: &str, path: &str, query: &str) -> bool {
    const MAY_HOLD_AT: [&str; 5] = ["user", "password", "name", "cert", "key"];
    let stray = |pair: &str| {
        let name = pair.split('=').next().unwrap_or(pair).to_ascii_lowercase();
        let expected = pair.contains('=')
            && !name.contains('@')
            && MAY_HOLD_AT.iter().any(|end| name.ends_with(end));
        pair.contains('@') && !expected
    };
    let is_file = authority.is_empty();
    authority.matches('@').count() > 1
        || (!is_file && (path.contains('@') || query.split('&').any(stray)))
}

fn decode(text: &str) -> Result<String> {
    let escaped = |rest: &str| {
        rest.as_bytes().get(..2).is_some_and(|hex| hex.iter().all(u8::is_ascii_hexdigit))
    };
    if !text.split('%').skip(1).all(escaped) {
        return Err(unencoded());
    }
    let decoded = percent_decode_str(text).decode_utf8().map_err(|_| unencoded())?;
    if decoded.contains('\0') {
        return Err(bad("holds a NUL"));
    }
    Ok(decoded.into())
}

pub(crate) fn bad(problem: &str) -> Error {
    Error::invalid(format!("the URL {problem}"))
}

fn unencoded() -> Error {
    bad(
        "is ambiguous; percent-encode these in a user, password or path: / as %2F, ? as %3F, # as %23, @ as %40, % as %25",
    )
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<String> = self.hosts.iter().map(Host::to_string).collect();
        write!(f, "{}://{}", self.scheme, hosts.join(","))?;
        if self.path.is_empty() { Ok(()) } else { write!(f, "/{}", self.path) }
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Url({self})")
    }
}
