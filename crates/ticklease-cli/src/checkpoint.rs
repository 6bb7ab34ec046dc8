//! The file through which a command reads and writes its tick's checkpoint.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    pin::pin,
    time::Duration,
};

use tempfile::TempDir;
use ticklease::{Lease, limits::CHECKPOINT_BYTES};

use crate::exit::{self, Exit, Result};

const LOOK_EVERY: Duration = Duration::from_millis(100);

pub(crate) struct CheckpointFile {
    /// A whole folder, so that the command can write beside the file and rename.
    folder: TempDir,
    /// What the store has, unless a save has failed and may have landed.
    saved: Option<Vec<u8>>,
    last_warning: Option<String>,
}

impl CheckpointFile {
    /// The file is empty if there is no checkpoint.
    pub(crate) fn holding(checkpoint: Option<Vec<u8>>) -> Result<Self> {
        let create = || {
            let private = Permissions::from_mode(0o700);
            let folder =
                tempfile::Builder::new().prefix("ticklease-").permissions(private).tempdir()?;
            let file = Self { folder, saved: checkpoint, last_warning: None };
            fs::write(file.path(), file.saved.as_deref().unwrap_or_default())?;
            Ok(file)
        };
        create().map_err(|error: io::Error| {
            let message = format!(
                "the checkpoint's file cannot be made: {error}; set TMPDIR to a folder that can be written"
            );
            Exit::new(exit::SYSTEM, message)
        })
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("checkpoint")
    }

    /// Awaits `work`, and saves each change to the file meanwhile and at its end.
    pub(crate) async fn save_during<T>(
        mut self,
        lease: &Lease,
        work: impl Future<Output = T>,
    ) -> T {
        let mut work = pin!(work);
        let output = loop {
            if let Ok(output) = tokio::time::timeout(LOOK_EVERY, &mut work).await {
                break output;
            }
            // A slow store must not keep the command from being watched.
            let mut save = pin!(self.save(lease));
            tokio::select! {
                () = &mut save => {}
                output = &mut work => {
                    save.await;
                    break output;
                }
            }
        };
        self.save(lease).await;
        output
    }

    async fn save(&mut self, lease: &Lease) {
        if lease.is_held()
            && let Err(why) = self.try_save(lease).await
            && self.last_warning.as_ref() != Some(&why)
        {
            tracing::warn!(job = lease.key(), "the checkpoint was not saved: {why}");
            self.last_warning = Some(why);
        }
    }

    async fn try_save(&mut self, lease: &Lease) -> std::result::Result<(), String> {
        let mut bytes = Vec::new();
        let read = File::open(self.path())
            .and_then(|file| file.take(CHECKPOINT_BYTES as u64 + 1).read_to_end(&mut bytes));
        match read {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.to_string()),
            // A shell empties a file before it writes to it, and may be killed in between.
            _ if bytes.is_empty() || self.saved.as_ref() == Some(&bytes) => Ok(()),
            _ if bytes.len() > CHECKPOINT_BYTES => {
                Err(format!("its file has over {CHECKPOINT_BYTES} bytes"))
            }
            _ => {
                self.saved = None;
                lease.save_checkpoint(&bytes).await.map_err(|error| error.to_string())?;
                self.saved = Some(bytes);
                Ok(())
            }
        }
    }
}
