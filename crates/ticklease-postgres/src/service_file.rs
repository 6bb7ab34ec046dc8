//! libpq's `pg_service.conf`, in which a name stands for a group of settings.

use std::{env, fs, io, path::PathBuf};

use ticklease_core::{Error, Result};

/// One group of a service file.
#[derive(Clone)]
pub(crate) struct Service {
    name: String,
    file: PathBuf,
    pub(crate) settings: Vec<(String, String)>,
}

impl Service {
    /// Looks in the user's file, and then in the system's. No error repeats the name or a line,
    /// where a password may have ended up.
    pub(crate) fn find(name: &str) -> Result<Self> {
        let named = env::var_os("PGSERVICEFILE").map(PathBuf::from);
        if named.as_ref().is_some_and(|file| !file.exists()) {
            return Err(Error::invalid("the file in PGSERVICEFILE does not exist"));
        }
        let users = named.or_else(|| Some(env::home_dir()?.join(".pg_service.conf")));
        // Where the system's file is depends on who built libpq: Debian, PostgreSQL's RPMs, Red Hat.
        let folders = match env::var_os("PGSYSCONFDIR") {
            Some(folder) => vec![PathBuf::from(folder)],
            None => {
                ["/etc/postgresql-common", "/etc/sysconfig/pgsql", "/etc"].map(Into::into).into()
            }
        };
        let systems = folders.into_iter().map(|folder| folder.join("pg_service.conf"));
        let mut found = users.into_iter().chain(systems).map(|file| Self::read(name, file));
        found.find_map(Result::transpose).unwrap_or_else(|| {
            Err(Error::invalid(
                "the service that the URL or PGSERVICE names is in no service file; \
                 check the name, PGSERVICEFILE and ~/.pg_service.conf",
            ))
        })
    }

    /// The same group, as its file has it now.
    pub(crate) fn read_again(&self) -> Result<Option<Self>> {
        Self::read(&self.name, self.file.clone())
    }

    /// Of two lines for one keyword, the first counts.
    pub(crate) fn get(&self, keyword: &str) -> Option<&str> {
        self.settings.iter().find(|(name, _)| name == keyword).map(|(_, value)| value.as_str())
    }

    fn read(name: &str, file: PathBuf) -> Result<Option<Self>> {
        let text = match fs::read(&file) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(Error::invalid(format!("cannot read {file:?}: {error}"))),
        };
        let heading = format!("[{name}]");
        let mut lines = text.lines().map(str::trim).zip(1..);
        if !lines.any(|(line, _)| line.starts_with(&heading)) {
            return Ok(None);
        }
        let setting = |(line, number): (&str, u64)| match line.split_once('=') {
            Some((name, value))
                if name.chars().all(|c| c.is_ascii_lowercase() || c == '_')
                    && !value.contains('\0') =>
            {
                Ok((name.into(), value.into()))
            }
            _ => Err(Error::invalid(format!(
                "line {number} of {file:?} is not name=value, with no space before the ="
            ))),
        };
        let settings = lines
            .take_while(|(line, _)| !line.starts_with('['))
            .filter(|(line, _)| !line.is_empty() && !line.starts_with('#'))
            .map(setting)
            .collect::<Result<_>>()?;
        Ok(Some(Self { name: name.into(), file, settings }))
    }
}
