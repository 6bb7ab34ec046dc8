//! Refuses what the backend does not declare, before any call to it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ticklease_core::{Capabilities, Commit, Finding, Key, Result, limits};

use crate::store::Store;

impl Store {
    /// If the backend panics, it is left to refuse each call itself.
    fn capabilities(&self) -> Capabilities {
        catch_unwind(AssertUnwindSafe(|| self.coordinator.capabilities())).unwrap_or_default()
    }

    fn check(&self, check: impl FnOnce(&Capabilities) -> Result<()>) -> Result<()> {
        check(&self.capabilities()).map_err(|error| error.context(&self.description))
    }

    pub(crate) fn check_lease(&self, keys: &[Key]) -> Result<()> {
        self.check(|declared| declared.check_lease(keys))
    }

    pub(crate) fn check_commit(&self, commit: &Commit) -> Result<()> {
        self.check(|declared| declared.check_commit(commit))
    }

    /// Each write of a record also depends on its target's key.
    pub(crate) fn check_ledger_records(&self) -> Result<()> {
        self.check(|declared| match declared.multi_key_commits {
            true => Ok(()),
            false => Err(declared.refusal("the sweeper's ledger")),
        })
    }

    /// The bytes that a record's checkpoints may take, so that a later claim or outcome still fits.
    pub(crate) fn checkpoint_room(&self) -> usize {
        self.capabilities().value_bytes.saturating_sub(limits::MIN_VALUE_BYTES)
    }

    /// A checkpoint is stored in base64.
    pub(crate) fn check_checkpoint(&self, checkpoint: &[u8]) -> Result<()> {
        self.check(|declared| {
            let most = self.checkpoint_room() / 4 * 3;
            if checkpoint.len() > most {
                return Err(declared.refusal(format_args!("checkpoints of more than {most} bytes")));
            }
            Ok(())
        })
    }

    /// The doctor's line, if the store lacks anything. It is no warning, as no guarantee is weaker.
    pub(crate) fn capabilities_finding(&self) -> Option<Finding> {
        let lacks = self.capabilities().lacks();
        let message = format!("this store does not serve: {}", lacks.join(", "));
        (!lacks.is_empty()).then(|| Finding::ok("capabilities", message))
    }
}
