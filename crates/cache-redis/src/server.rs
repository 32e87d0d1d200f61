//! One request to one server, from taking a connection to its reply, within its deadline.

use std::sync::Arc;

use deadpool::managed::{Object, Pool, PoolError, QueueMode};
use jitkit_cache_core::{Error, ErrorKind};
use jitkit_cache_remote::Deadline;
use redis::{Pipeline, Value};

use crate::config::{Login, ServerAddress};
use crate::connection::{Connector, Tls, accepted};
use crate::failure::Failure;

/// Several times the number of uploads and fetches that run at once.
const MAX_CONNECTIONS: usize = 64;
/// A connection's buffers never shrink, so one that has carried more in one request is closed.
const MAX_KEPT_BUFFER: usize = 8 << 20;

/// Each request has a connection to itself, so an upload never holds up a read.
#[derive(Clone)]
pub(crate) struct Server {
    pool: Pool<Connector>,
}

impl Server {
    pub(crate) fn new(address: ServerAddress, login: Login, tls: Option<Arc<Tls>>) -> Self {
        let pool = Pool::builder(Connector { address, login, tls }).max_size(MAX_CONNECTIONS);
        Self { pool: pool.queue_mode(QueueMode::Lifo).build().expect("only a timeout can fail it") }
    }

    /// Sends `commands` together, and returns the reply to the one at `index`.
    pub(crate) async fn request(
        &self,
        commands: &Pipeline,
        index: usize,
        deadline: &Deadline,
    ) -> Result<Value, Failure> {
        let connection = self.connection(deadline).await?;
        let was_idle = Object::metrics(&connection).recycle_count > 0;
        match request_on(connection, commands, index, deadline).await {
            // Servers close idle connections, and all of them when they restart.
            Err(Failure::HungUp) if was_idle => {
                self.pool.retain(|_, _| false);
                request_on(self.connection(deadline).await?, commands, index, deadline).await
            }
            result => result,
        }
    }

    pub(crate) async fn connection(
        &self,
        deadline: &Deadline,
    ) -> Result<Object<Connector>, Failure> {
        // Boxed, since a TLS handshake's state would otherwise be copied for every request.
        let connection = deadline.wait_for(Box::pin(self.pool.get())).await.map_err(|late| {
            let why = format_args!("{late}, while resolving its name, connecting and logging in");
            Error::new(late.kind(), why)
        })?;
        connection.map_err(|error| match error {
            PoolError::Backend(failure) => failure,
            _ => Error::new(ErrorKind::Io, "the pool of connections is closed").into(),
        })
    }
}

/// `connection` goes back to the pool only after a reply. A server may hang up after a refusal,
/// though not after a redirection.
async fn request_on(
    mut connection: Object<Connector>,
    commands: &Pipeline,
    index: usize,
    deadline: &Deadline,
) -> Result<Value, Failure> {
    connection.meter.begin(deadline);
    let replies = deadline.wait_for(connection.exchange(commands)).await;
    let reply = replies
        .map_err(Failure::from)
        .flatten()
        .and_then(|replies| accepted(replies.into_iter().nth(index).ok_or(Failure::NotRedis)?));
    let is_unusable =
        reply.as_ref().is_err_and(|failure| !matches!(failure.code(), Some("MOVED" | "ASK")));
    if is_unusable || connection.meter.carried() > MAX_KEPT_BUFFER {
        drop(Object::take(connection));
    }
    reply
}
