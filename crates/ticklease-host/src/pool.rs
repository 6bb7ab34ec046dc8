//! The host's own pool of SQL connections. The host takes each request for one, and runs the
//! statements on a thread of its own.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use ticklease::{Error, Result, SqlConnection, SqlError, SqlPool};
use ticklease_core::{async_trait, kit::Borrower};
use tokio::sync::{Mutex, Semaphore, mpsc};
use tokio_util::sync::CancellationToken;

use crate::{call::Call, client::Client, fork::PerProcess, loan::Loan, options::Options};

/// Through which the host lends its connections. Dropping the last clone closes it.
#[derive(Clone)]
pub struct Pool(Arc<Open>);

struct Open(Arc<Requests>);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.close();
    }
}

struct Requests {
    is_closed: AtomicBool,
    here: PerProcess<Here>,
}

struct Here {
    sender: mpsc::UnboundedSender<Loan>,
    receiver: Mutex<mpsc::UnboundedReceiver<Loan>>,
    /// Bounds the host's threads: a loan keeps its place while the host waits, wanted or not.
    places: Arc<Semaphore>,
    closing: CancellationToken,
}

impl Default for Here {
    fn default() -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let places = Arc::new(Semaphore::new(Borrower::MOST + 3));
        Self { sender, receiver: receiver.into(), places, closing: CancellationToken::new() }
    }
}

impl Requests {
    fn close(&self) {
        self.is_closed.store(true, Ordering::Release);
        self.here.get_or_default().closing.cancel();
    }

    /// The future's output, or `None` once the pool is closed.
    async fn while_open<T>(&self, future: impl Future<Output = T>) -> Option<T> {
        if self.is_closed.load(Ordering::Acquire) {
            return None;
        }
        self.here.get_or_default().closing.run_until_cancelled(future).await
    }
}

impl Pool {
    /// Makes a pool, through which you lend your own SQL connections to one client. Have a thread
    /// wait in ticklease_pool_next before you connect.
    #[doc(alias = "ticklease_pool_new")]
    pub fn open() -> Pool {
        let requests = Requests { is_closed: AtomicBool::new(false), here: PerProcess::new() };
        Self(Arc::new(Open(Arc::new(requests))))
    }

    /// Like ticklease_connect, through the pool. Options: namespace, owner, timeout, schema, lazy.
    #[doc(alias = "ticklease_pool_connect")]
    pub fn connect(&self, options: Options) -> Result<Call<Client>> {
        // The client gives a statement up first, so one that the host cancels counts as unknown.
        let timeout = options.timeout()?.saturating_add(Duration::from_secs(1));
        let lender = Arc::new(Lender { requests: self.0.0.clone(), timeout });
        Client::open(ticklease::Client::builder_for_pool(lender), options)
    }

    /// Waits until the client wants a connection. Serve the loan with ticklease_loan_next, on
    /// another thread, since up to 8 run at once. TICKLEASE_CLOSED once the pool is closed.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_pool_next")]
    pub fn next(&self) -> Call<Loan> {
        let requests = self.0.0.clone();
        Call::new(async move {
            let wanted = async {
                let mut loans = requests.here.get_or_default().receiver.lock().await;
                loop {
                    if let Some(loan) = Some(loans.recv().await?).filter(Loan::is_wanted) {
                        return Some(loan);
                    }
                }
            };
            requests.while_open(wanted).await.flatten().ok_or_else(Error::closed)
        })
        .begun_even_if_cancelled()
    }

    /// Lends no more, and ends the waits in ticklease_pool_next. Close the client first, which
    /// needs a connection to release its leases. Freeing the pool closes it too.
    #[doc(alias = "ticklease_pool_close")]
    pub fn close(&self) {
        self.0.0.close();
    }
}

/// The client's side.
struct Lender {
    requests: Arc<Requests>,
    timeout: Duration,
}

#[async_trait]
impl SqlPool for Lender {
    async fn borrow(&self) -> Result<Box<dyn SqlConnection>, SqlError> {
        let here = self.requests.here.get_or_default();
        let borrow = async {
            let place = here.places.clone().acquire_owned().await.ok()?;
            let (loan, connection) = Loan::new(self.timeout, place);
            here.sender.send(loan).ok()?;
            Some(connection.await)
        };
        let borrowed = self.requests.while_open(borrow).await.flatten();
        borrowed.unwrap_or_else(|| Err(SqlError::new(None, "it was closed")))
    }
}
