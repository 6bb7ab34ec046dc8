//! The scripts. Users' text reaches them as arguments, never as code.

use once_cell::race::OnceBox;
use redis::{Cmd, RedisWrite};
use ticklease_core::Result;

use crate::{error::convert, reply::Answer, server::Link};

const KEYS: [&str; 5] = ["meta", "holders", "values", "index", "expiry"];

pub(crate) struct Script {
    source: &'static str,
    /// Not a `LazyLock`, for which a child would wait for ever if it was forked meanwhile.
    hash: OnceBox<String>,
}

macro_rules! scripts {
    ($($name:ident = $($file:literal)*),*) => {$(
        pub(crate) static $name: Script = Script::new(concat!(
            include_str!("lua/start.lua"),
            $(include_str!(concat!("lua/", $file, ".lua"))),*
        ));
    )*};
}

// Lua makes each function and table anew in every call, so the usual cases return before `common`.
scripts!(
    ACQUIRE = "acquire_one" "common" "acquire",
    RENEW = "common" "renew",
    RELEASE = "release_one" "common" "release",
    REVOKE = "common" "revoke",
    READ = "common" "read",
    COMMIT = "common" "commit",
    SUBSCRIBERS = "subscribers"
);

impl Script {
    const fn new(source: &'static str) -> Self {
        Self { source, hash: OnceBox::new() }
    }

    fn hash(&self) -> &str {
        self.hash.get_or_init(|| Box::new(redis::Script::new(self.source).get_hash().into()))
    }

    /// Runs the script on the namespace whose keys start with `prefix`.
    pub(crate) async fn run(
        &self,
        link: &mut Link,
        prefix: &str,
        add_arguments: impl Fn(&mut Cmd),
    ) -> Result<Answer> {
        let command = |verb: &str, script: &str| {
            let mut command = Cmd::with_capacity(32, 1024);
            command.arg(verb).arg(script).arg(KEYS.len());
            KEYS.iter().for_each(|name| command.write_arg_fmt(format_args!("{prefix}{name}")));
            add_arguments(&mut command);
            command
        };
        let reply = match link.query(command("EVALSHA", self.hash())).await? {
            Err(error) if error.code() == Some("NOSCRIPT") => {
                link.query(command("EVAL", self.source)).await?
            }
            reply => reply,
        };
        Answer::new(reply.map_err(convert)?)
    }
}
