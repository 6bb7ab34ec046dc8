//! One keep-alive stream for any number of etcd leases. The driver opens a stream for each, so
//! this speaks the one gRPC method itself.

use std::{collections::HashMap, sync::Arc};

use etcd_client::Client;
use ticklease_core::{Error, Result};
use tokio::sync::{Mutex, mpsc};
use tonic::{
    Request, Streaming, client::Grpc, codegen::http::uri::PathAndQuery, transport::Channel,
};
use tonic_prost::ProstCodec;

use crate::{config::Login, error::convert};

#[derive(prost::Message)]
struct KeepAliveRequest {
    #[prost(int64, tag = "1")]
    id: i64,
}

#[derive(prost::Message)]
struct ResponseHeader {
    #[prost(uint64, tag = "4")]
    raft_term: u64,
}

#[derive(prost::Message)]
struct KeepAliveResponse {
    #[prost(message, tag = "1")]
    header: Option<ResponseHeader>,
    #[prost(int64, tag = "2")]
    id: i64,
    #[prost(int64, tag = "3")]
    ttl: i64,
}

struct Stream {
    requests: mpsc::UnboundedSender<KeepAliveRequest>,
    responses: Streaming<KeepAliveResponse>,
}

pub(crate) struct KeepAlives {
    login: Option<Login>,
    client: Arc<Client>,
    channel: Channel,
    /// Opened by the first renewal.
    stream: Mutex<Option<Stream>>,
}

impl KeepAlives {
    pub(crate) fn new(login: Option<Login>, client: Arc<Client>, channel: Channel) -> Self {
        Self { login, client, channel, stream: Mutex::default() }
    }

    /// Restarts the TTL of each etcd lease, and returns those that still exist, each with the Raft term
    /// in which it was restarted.
    pub(crate) async fn send(&self, etcd_leases: &[i64]) -> Result<HashMap<i64, u64>> {
        let mut alive = HashMap::new();
        let Some((first, rest)) = etcd_leases.split_first() else { return Ok(alive) };
        let mut slot = self.stream.lock().await;
        let (mut stream, unsent) = match slot.take() {
            Some(stream) => (stream, etcd_leases),
            None => (self.open_stream(*first).await?, rest),
        };
        for id in unsent {
            stream.requests.send(KeepAliveRequest { id: *id }).map_err(|_| ended())?;
        }
        for _ in etcd_leases {
            let response = stream.responses.message().await.map_err(convert)?.ok_or_else(ended)?;
            let term = response.header.map_or(0, |header| header.raft_term);
            alive.extend((response.ttl > 0).then_some((response.id, term)));
        }
        *slot = Some(stream);
        Ok(alive)
    }

    /// etcd sends no headers until it has a first request to answer.
    async fn open_stream(&self, first: i64) -> Result<Stream> {
        let (requests, mut queued) = mpsc::unbounded_channel();
        requests.send(KeepAliveRequest { id: first }).map_err(|_| ended())?;
        let mut request =
            Request::new(futures_util::stream::poll_fn(move |context| queued.poll_recv(context)));
        request
            .metadata_mut()
            .insert("hasleader", tonic::metadata::MetadataValue::from_static("true"));
        if let Some((user, password)) = self.login.clone() {
            let signed_in =
                self.client.auth_client().authenticate(user, password).await.map_err(convert)?;
            let token = signed_in
                .token()
                .parse()
                .map_err(|_| Error::internal("etcd's token is not ASCII"))?;
            request.metadata_mut().insert("token", token);
        }
        let mut grpc = Grpc::new(self.channel.clone());
        grpc.ready().await.map_err(convert)?;
        let method = PathAndQuery::from_static("/etcdserverpb.Lease/LeaseKeepAlive");
        let responses =
            grpc.streaming(request, method, ProstCodec::default()).await.map_err(convert)?;
        Ok(Stream { requests, responses: responses.into_inner() })
    }
}

fn ended() -> Error {
    Error::unavailable("etcd ended the keep-alive stream; check its members")
}
