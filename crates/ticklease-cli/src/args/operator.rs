//! The flags of `crontab` and `serve`.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use clap::Args;
use ticklease::parse_duration;

use super::work::without_password;

#[derive(Args)]
pub(crate) struct CrontabArgs {
    /// The crontab, which is the same on every host
    #[arg(value_hint = clap::ValueHint::FilePath)]
    pub(crate) file: PathBuf,
    /// Print each line's name and next ticks, and run nothing. It needs no store
    #[arg(long)]
    pub(crate) check: bool,
    /// Read a user's name before each command, as in /etc/crontab and /etc/cron.d
    #[arg(long)]
    pub(crate) system: bool,
    /// The time zone of the lines that have no CRON_TZ above them [default: UTC, if the host's is]
    #[arg(long, value_name = "ZONE", value_parser = without_password, allow_hyphen_values = true)]
    pub(crate) tz: Option<String>,
    /// How many commands this host runs at once
    #[arg(long, value_name = "N", default_value = "100", value_parser = clap::value_parser!(u16).range(1..=10_000))]
    pub(crate) concurrency: u16,
}

#[derive(Args)]
pub(crate) struct ServeArgs {
    /// The address and port, or a port on loopback. Port 0 takes a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8425", value_parser = parse_address)]
    pub(crate) listen: SocketAddr,
    /// Let whoever has the token trigger, pause, resume and revoke
    #[arg(long)]
    pub(crate) allow_actions: bool,
    /// Listen beyond loopback with no token, so that anyone who can connect can read
    #[arg(long)]
    pub(crate) public: bool,
    /// A name by which the server is reached, besides localhost and IP addresses. Can be repeated
    #[arg(long, value_name = "NAME", value_parser = parse_host)]
    pub(crate) allow_host: Vec<String>,
    /// The path to serve under, such as /jobs, if a proxy passes it on
    #[arg(long, value_name = "PATH", default_value = "/", value_parser = parse_prefix)]
    pub(crate) path_prefix: String,
    /// How often to read the store, however many are looking
    #[arg(long, value_name = "D", default_value = "5s", value_parser = parse_refresh, allow_hyphen_values = true)]
    pub(crate) refresh: Duration,
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>();
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into())
        .or_else(|_| text.parse())
        .map_err(|_| "give an IP address and a port, such as 127.0.0.1:8425 or [::1]:8425")
}

fn parse_host(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if text.is_empty() || !text.chars().all(is_plain) {
        return Err("give the name alone, such as jobs.example.com, with no scheme or port");
    }
    Ok(text.trim_end_matches('.').to_ascii_lowercase())
}

/// With a slash before each part and none at the end, so the root is empty.
fn parse_prefix(text: &str) -> Result<String, &'static str> {
    let is_plain = |part: &str| {
        part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~".contains(c))
            && !matches!(part, "." | "..")
    };
    let parts = text.split('/').filter(|part| !part.is_empty());
    let parts = parts.map(|part| is_plain(part).then(|| format!("/{part}")));
    parts.collect::<Option<_>>().ok_or("give a path of letters, digits and -_.~, such as /ops/jobs")
}

fn parse_refresh(text: &str) -> Result<Duration, String> {
    let refresh = parse_duration(text).map_err(|error| error.message().to_owned())?;
    let allowed = Duration::from_millis(100)..=Duration::from_secs(3600);
    allowed.contains(&refresh).then_some(refresh).ok_or_else(|| "give 100ms to 1h".into())
}
