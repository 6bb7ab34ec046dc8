//! One HTTP/1.1 connection to the API server.

use std::{sync::Arc, time::Duration};

use http::{HeaderValue, Method, Response, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper::{
    body::Incoming,
    client::conn::http1::{self, SendRequest},
};
use hyper_util::rt::TokioIo;
use jiff::fmt::rfc2822::DateTimeParser;
use rustls::{ClientConfig, pki_types::ServerName};
use serde::de::DeserializeOwned;
use ticklease_core::{Bytes, Error, Result, Timestamp, kit::causes};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
    time::Instant,
};
use tokio_rustls::TlsConnector;
use tokio_util::task::AbortOnDropHandle;

use crate::{
    address::Address,
    login::{Login, unusable},
};

/// A pod's token is replaced at least two minutes before it expires, and a new connection reads it.
const LONGEST_USE: Duration = Duration::from_secs(60);
/// Well above a list of the largest Leases.
const LARGEST_REPLY_BYTES: usize = 64 << 20;

pub(crate) struct Request {
    pub(crate) method: Method,
    /// With its query.
    pub(crate) path: String,
    pub(crate) body: Bytes,
}

impl Request {
    pub(crate) fn get(path: impl Into<String>) -> Self {
        Self { method: Method::GET, path: path.into(), body: Bytes::new() }
    }

    pub(crate) fn new(method: Method, path: impl Into<String>, body: &serde_json::Value) -> Self {
        Self { method, path: path.into(), body: body.to_string().into() }
    }
}

/// A whole reply.
pub(crate) struct Answer(Response<Bytes>);

impl Answer {
    pub(crate) fn status(&self) -> StatusCode {
        self.0.status()
    }

    /// The server's time, rounded down to the second.
    pub(crate) fn time(&self) -> Result<Timestamp> {
        let time = self.header(header::DATE).map(|it| DateTimeParser::new().parse_timestamp(it));
        time.and_then(Result::ok).ok_or_else(|| not_kubernetes("has no Date header"))
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        self.header(header::RETRY_AFTER)?.parse().ok().map(Duration::from_secs)
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(self.0.body())
            .map_err(|_| not_kubernetes("is not what was asked for"))
    }

    fn header(&self, name: header::HeaderName) -> Option<&str> {
        self.0.headers().get(name)?.to_str().ok()
    }
}

fn not_kubernetes(problem: &str) -> Error {
    Error::unavailable(format!("a reply {problem}; check that the address is an API server's"))
}

pub(crate) struct Connection {
    sender: SendRequest<Full<Bytes>>,
    address: Address,
    authorization: Option<HeaderValue>,
    opened: Instant,
    _driver: AbortOnDropHandle<()>,
}

impl Connection {
    pub(crate) async fn plain(address: &Address) -> Result<Self> {
        Self::over(dial(address).await?, address, None).await
    }

    pub(crate) async fn with_tls(
        address: &Address,
        tls: ClientConfig,
        login: &Login,
    ) -> Result<Self> {
        let name =
            ServerName::try_from(login.server_name.as_ref().unwrap_or(&address.name).clone());
        let name = name.map_err(|cause| unusable("the server's name", cause))?;
        let authorization = login.authorization()?;
        let stream = TlsConnector::from(Arc::new(tls)).connect(name, dial(address).await?).await;
        Self::over(stream.map_err(|cause| broken(address, &cause))?, address, authorization).await
    }

    async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        address: &Address,
        authorization: Option<HeaderValue>,
    ) -> Result<Self> {
        let handshake = http1::handshake(TokioIo::new(stream)).await;
        let (sender, driver) = handshake.map_err(|cause| broken(address, &cause))?;
        let _driver = AbortOnDropHandle::new(tokio::spawn(async { drop(driver.await) }));
        Ok(Self {
            sender,
            address: address.clone(),
            authorization,
            opened: Instant::now(),
            _driver,
        })
    }

    pub(crate) fn needs_replacing(&self) -> bool {
        self.sender.is_closed() || self.opened.elapsed() > LONGEST_USE
    }

    /// Sends the request, and returns once the reply has begun.
    pub(crate) async fn begin(&mut self, request: &Request) -> Result<Response<Incoming>> {
        let mut builder = http::Request::builder()
            .method(request.method.clone())
            .uri([self.address.base.as_str(), &request.path].concat())
            .header(header::HOST, &self.address.authority)
            .header(header::USER_AGENT, concat!("ticklease/", env!("CARGO_PKG_VERSION")))
            .header(header::ACCEPT, "application/json")
            .header(header::CONTENT_TYPE, "application/json");
        if let Some(authorization) = &self.authorization {
            builder = builder.header(header::AUTHORIZATION, authorization);
        }
        let request = builder.body(Full::new(request.body.clone()));
        let request = request.map_err(|cause| Error::internal(format!("bad request: {cause}")))?;
        self.sender.ready().await.map_err(|cause| broken(&self.address, &cause))?;
        self.sender.send_request(request).await.map_err(|cause| broken(&self.address, &cause))
    }

    pub(crate) async fn exchange(&mut self, request: &Request) -> Result<Answer> {
        let (head, body) = self.begin(request).await?.into_parts();
        let body = Limited::new(body, LARGEST_REPLY_BYTES).collect().await;
        let body = body.map_err(|cause| broken(&self.address, &*cause))?;
        Ok(Answer(Response::from_parts(head, body.to_bytes())))
    }
}

async fn dial(address: &Address) -> Result<TcpStream> {
    let stream = TcpStream::connect((address.name.as_str(), address.port)).await;
    let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    stream.map_err(|cause| broken(address, &cause))
}

fn broken(address: &Address, cause: &dyn std::error::Error) -> Error {
    let cause = causes(cause);
    Error::unavailable(match cause.to_lowercase().contains("certificate") {
        true => format!("TLS failed with {address}: {cause}; check the cluster's certificates"),
        false => format!("no answer from {address}: {cause}; check that the API server is up"),
    })
}
