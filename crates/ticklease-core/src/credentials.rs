//! A user and a password that are given apart from the URL.

use std::{fmt, path::PathBuf};

use crate::{Error, ErrorKind, Result, blocking::run_blocking, url::Url};

/// Who logs in. Its `Debug` output leaves the password out.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Credentials {
    /// The user's name.
    pub user: Option<String>,
    /// The password, or where to find it.
    pub password: Option<Password>,
}

impl Credentials {
    /// Removes the user, the password and the option `password_file` from `url`, and returns
    /// them with these in their place, where these are set.
    pub fn or_from(&self, url: &mut Url) -> Result<Self> {
        let file = url.take("password_file").map(PathBuf::from);
        let in_url = Password::either("password", url.password.take(), file)?;
        let user = url.user.take();
        Ok(Self { user: self.user.clone().or(user), password: self.password.clone().or(in_url) })
    }

    /// The password as it is now. Call this for each new connection, so that it can be replaced.
    pub async fn read_password(&self) -> Result<Option<String>> {
        match &self.password {
            None => Ok(None),
            Some(Password::Text(text)) => Ok(Some(text.clone())),
            Some(Password::File(path)) => read_password_file(path.clone()).await.map(Some),
        }
    }

    /// What `error` is to a client that has logged in before. With a password file a refusal is
    /// transient, since a server and a file never change at the same moment, and it would end waits.
    pub fn allow_for_rotation(&self, error: Error) -> Error {
        match (&self.password, error.kind()) {
            (Some(Password::File(_)), ErrorKind::Auth) => Error::unavailable(error.message()),
            _ => error,
        }
    }
}

/// A password, or where to find it.
#[derive(Clone)]
#[non_exhaustive]
pub enum Password {
    /// The password itself.
    Text(String),
    /// A file that holds nothing else, but for a byte-order mark and line ends after it.
    File(PathBuf),
}

impl Password {
    /// The one that is given, of the option `name` and its twin `name_file`. Both is an error.
    pub fn either(name: &str, text: Option<String>, file: Option<PathBuf>) -> Result<Option<Self>> {
        if text.is_some() && file.is_some() {
            return Err(Error::invalid(format!("give a {name} or a {name}_file, not both")));
        }
        Ok(text.map(Self::Text).or(file.map(Self::File)))
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

/// No error names the path, since a password may have been given in its place.
async fn read_password_file(path: PathBuf) -> Result<String> {
    let refuse = |why: &dyn fmt::Display| {
        Error::new(ErrorKind::Auth, format!("the password_file cannot be used: {why}"))
    };
    let read = run_blocking(|| Ok(std::fs::read_to_string(path))).await?;
    let text = read.map_err(|cause| refuse(&cause))?;
    match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
        "" => Err(refuse(&"it is empty")),
        text if text.contains(['\n', '\0']) => {
            Err(refuse(&"it must hold the password alone, on one line of UTF-8"))
        }
        password => Ok(password.into()),
    }
}
