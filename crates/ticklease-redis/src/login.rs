//! Who signs in to a server.

use std::sync::atomic::{AtomicBool, Ordering};

use redis::RedisConnectionInfo;
use ticklease_core::{Credentials, ErrorKind, Password, Result, kit::Url};

pub(crate) struct Login {
    credentials: Credentials,
    db: u32,
    /// The lone word of `redis://word@host` is a password to redis-cli, and to redis-py a user who
    /// needs none. It is tried as a password first, since the server logs a user that it refuses.
    may_be_password: bool,
    /// Whether the credentials have worked as they are, the lone word as a user.
    has_worked: AtomicBool,
}

impl Login {
    pub(crate) fn take(url: &mut Url, given: &Credentials, db: u32) -> Result<Self> {
        let credentials = given.or_from(url)?;
        let is_lone_word = credentials.user.is_some() && credentials.password.is_none();
        let may_be_password = is_lone_word && given.user.is_none();
        Ok(Self { may_be_password, ..Self::new(credentials, db) })
    }

    pub(crate) fn take_sentinels(url: &mut Url) -> Result<Self> {
        let mut credentials = Credentials::default();
        credentials.user = url.take("sentinel_user");
        let (text, file) = (url.take("sentinel_password"), url.take("sentinel_password_file"));
        credentials.password = Password::either("sentinel_password", text, file.map(Into::into))?;
        Ok(Self::new(credentials, 0))
    }

    fn new(credentials: Credentials, db: u32) -> Self {
        Self { credentials, db, may_be_password: false, has_worked: AtomicBool::default() }
    }

    pub(crate) fn names_a_user(&self) -> bool {
        self.credentials.user.as_ref().is_some_and(|user| user != "default")
    }

    /// Calls `open` with the password as it is now.
    pub(crate) async fn sign_in<T, F: Future<Output = Result<T>>>(
        &self,
        open: impl Fn(RedisConnectionInfo) -> F,
    ) -> Result<T> {
        let user = self.credentials.user.clone();
        if self.may_be_password && !self.has_worked.load(Ordering::Relaxed) {
            match open(self.settings(None, user.clone())).await {
                Err(error) if error.kind() == ErrorKind::Auth => {}
                opened => return opened,
            }
        }
        let opened = match self.credentials.read_password().await {
            Ok(password) => open(self.settings(user, password)).await,
            Err(error) => Err(error),
        };
        match self.has_worked.fetch_or(opened.is_ok(), Ordering::Relaxed) {
            true => opened.map_err(|error| self.credentials.allow_for_rotation(error)),
            false => opened,
        }
    }

    fn settings(&self, user: Option<String>, password: Option<String>) -> RedisConnectionInfo {
        let login = RedisConnectionInfo::default().set_skip_set_lib_name().set_db(self.db.into());
        // The driver signs in only if there is a password, and a user with `nopass` takes any.
        let password = password.or(user.as_ref().map(|_| String::new()));
        let login = user.into_iter().fold(login, RedisConnectionInfo::set_username);
        password.into_iter().fold(login, RedisConnectionInfo::set_password)
    }
}
