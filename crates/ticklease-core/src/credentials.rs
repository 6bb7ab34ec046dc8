//! A user and a password that are given apart from the URL.

use std::{fmt, path::PathBuf};

use crate::{Error, ErrorKind, Result, url::Url};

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
        let in_url = match (url.password.take(), url.take("password_file")) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("the URL has a password and a password_file; give one"));
            }
            (text, file) => text.map(Password::Text).or(file.map(|it| Password::File(it.into()))),
        };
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
    let read = tokio::task::spawn_blocking(|| std::fs::read_to_string(path)).await;
    let text = read.map_err(|cause| refuse(&cause))?.map_err(|cause| refuse(&cause))?;
    match text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']) {
        "" => Err(refuse(&"it is empty")),
        text if text.contains(['\n', '\0']) => {
            Err(refuse(&"it must hold the password alone, on one line of UTF-8"))
        }
        password => Ok(password.into()),
    }
}
