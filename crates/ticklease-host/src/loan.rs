//! One of the host's connections, from when it is borrowed until it goes back.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ticklease::{SqlConnection, SqlError};
use ticklease_core::async_trait;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use crate::{call::Call, fork::PerProcess, mutex::lock};

type Answer = oneshot::Sender<Result<String, SqlError>>;

/// What the backend wants of the connection.
enum Request {
    Statement(Statement),
    Discard,
}

struct Statement {
    text: String,
    wants_value: bool,
    answer: Answer,
}

/// The host's side. Dropping it fails the statement that has no answer yet.
#[derive(Clone)]
pub struct Loan(Arc<PerProcess<Inner>>);

struct Inner {
    timeout: Duration,
    requests: tokio::sync::Mutex<mpsc::UnboundedReceiver<Request>>,
    state: Mutex<State>,
}

struct State {
    /// Until the host has said whether it has a connection.
    borrowing: Option<Answer>,
    statement: Option<Statement>,
    is_broken: bool,
    /// Until the loan ends.
    place: Option<OwnedSemaphorePermit>,
}

impl Loan {
    /// A loan, and the connection that comes of it once the host has one.
    pub(crate) fn new(
        timeout: Duration,
        place: OwnedSemaphorePermit,
    ) -> (Self, impl Future<Output = Result<Box<dyn SqlConnection>, SqlError>>) {
        let ((sender, requests), (borrowing, borrowed)) =
            (mpsc::unbounded_channel(), oneshot::channel());
        let (borrowing, place) = (Some(borrowing), Some(place));
        let state = Mutex::new(State { borrowing, statement: None, is_broken: false, place });
        let inner = Inner { timeout, requests: requests.into(), state };
        let connection = async move {
            borrowed.await.map_err(|_| ended())??;
            Ok(Box::new(Lent(sender)) as _)
        };
        (Self(Arc::new(PerProcess::with(inner))), connection)
    }

    /// Whether a call still waits for its connection.
    pub(crate) fn is_wanted(&self) -> bool {
        self.read(|state| state.borrowing.as_ref().is_some_and(|answer| !answer.is_closed()))
    }

    fn read<T: Default>(&self, read: impl FnOnce(&mut State) -> T) -> T {
        self.0.get().map(|loan| read(&mut lock(&loan.state))).unwrap_or_default()
    }

    /// Says that you have the connection, in autocommit mode, and waits for a statement to run on
    /// it. Answer or fail each before you call this again. The answer is false when the connection
    /// is to go back: see ticklease_loan_is_broken, and then free the loan.
    ///
    /// A cancellation point.
    #[doc(alias = "ticklease_loan_next")]
    pub fn next(&self) -> Call<bool> {
        let loan = self.0.clone();
        Call::new(async move {
            let Some(Inner { requests, state, .. }) = loan.get() else { return Ok(false) };
            let borrowing = {
                let mut state = lock(state);
                state.statement = None;
                state.borrowing.take()
            };
            borrowing.map(|answer| answer.send(Ok(String::new())));
            let mut requests = requests.lock().await;
            loop {
                let request = requests.recv().await;
                let mut state = lock(state);
                match request {
                    // Its caller has given it up, so it is better not sent.
                    Some(Request::Statement(statement)) if statement.answer.is_closed() => {}
                    Some(Request::Statement(statement)) => {
                        state.statement = Some(statement);
                        return Ok(true);
                    }
                    Some(Request::Discard) => state.is_broken = true,
                    None => {
                        state.place = None;
                        return Ok(false);
                    }
                }
            }
        })
        .begun_even_if_cancelled()
    }

    /// The SQL to run. It has no parameters. Send it unchanged, and do not prepare it.
    #[doc(alias = "ticklease_loan_statement -> statement")]
    pub fn statement(&self) -> String {
        self.read(|state| state.statement.as_ref().map(|it| it.text.clone())).unwrap_or_default()
    }

    /// True if the SQL is one statement whose result is one text value. Otherwise it may be
    /// several, and their rows do not matter.
    #[doc(alias = "ticklease_loan_wants_value")]
    pub fn wants_value(&self) -> bool {
        self.read(|state| state.statement.as_ref().is_some_and(|it| it.wants_value))
    }

    /// The seconds after which nobody waits for the connection, or for a statement. Then end your
    /// own wait and fail it, so that a silent server keeps no thread.
    #[doc(alias = "ticklease_loan_timeout -> seconds")]
    pub fn timeout(&self) -> f64 {
        self.0.get().map_or(0.0, |loan| loan.timeout.as_secs_f64())
    }

    /// Says that the SQL ran, with its value, or with empty text if it wants none.
    #[doc(alias = "ticklease_loan_answer")]
    pub fn answer(&self, value: String) {
        self.read(|state| state.statement.take()).map(|statement| statement.answer.send(Ok(value)));
    }

    /// Says that the SQL failed or, before the first ticklease_loan_next, that you have no
    /// connection. `sqlstate` is the server's five-character code, or NULL if it sent none.
    #[doc(alias = "ticklease_loan_fail")]
    pub fn fail(&self, sqlstate: Option<String>, failure: String) {
        let answer = self.read(|state| match state.borrowing.take() {
            Some(borrowing) => {
                state.place = None;
                Some(borrowing)
            }
            None => state.statement.take().map(|statement| statement.answer),
        });
        answer.map(|answer| answer.send(Err(SqlError::new(sqlstate, failure))));
    }

    /// Whether to close the connection rather than give it back. It may be inside a transaction.
    #[doc(alias = "ticklease_loan_is_broken")]
    pub fn is_broken(&self) -> bool {
        self.read(|state| state.is_broken)
    }
}

/// The backend's side.
struct Lent(mpsc::UnboundedSender<Request>);

impl Lent {
    async fn run(&self, text: &str, wants_value: bool) -> Result<String, SqlError> {
        let (answer, answered) = oneshot::channel();
        let _ =
            self.0.send(Request::Statement(Statement { text: text.into(), wants_value, answer }));
        answered.await.map_err(|_| ended())?
    }
}

#[async_trait]
impl SqlConnection for Lent {
    async fn query(&mut self, statement: &str) -> Result<String, SqlError> {
        self.run(statement, true).await
    }

    async fn execute(&mut self, statements: &str) -> Result<(), SqlError> {
        self.run(statements, false).await.map(drop)
    }

    fn discard(&mut self) {
        let _ = self.0.send(Request::Discard);
    }
}

fn ended() -> SqlError {
    SqlError::new(None, "the loan of a connection ended without an answer")
}
