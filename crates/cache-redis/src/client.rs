//! One request, from taking a connection to its reply, within its deadline.

use deadpool::managed::{Object, Pool, PoolError, QueueMode};
use jitkit_cache_core::{Error, ErrorKind};
use jitkit_cache_remote::{Deadline, InlineRuntime};
use redis::{FromRedisValue, Pipeline, Value};

use crate::config::Config;
use crate::connection::{Connector, accepted};
use crate::failure::Failure;

/// Several times the number of uploads that run at once.
const MAX_CONNECTIONS: usize = 64;
/// A connection's buffers never shrink, so one that has carried more in one request is closed.
const MAX_KEPT_BUFFER: usize = 8 << 20;

/// Each request has a connection to itself, so an upload never holds up a read.
pub(crate) struct Client {
    pool: Pool<Connector>,
    runtime: InlineRuntime,
}

impl Client {
    pub(crate) fn new(config: Config) -> Result<Self, Error> {
        let pool = Pool::builder(Connector::new(config)).max_size(MAX_CONNECTIONS);
        let pool = pool.queue_mode(QueueMode::Lifo).build();
        let pool = pool.map_err(|cause| Error::new(ErrorKind::Invalid, cause))?;
        Ok(Self { pool, runtime: InlineRuntime::default() })
    }

    pub(crate) fn config(&self) -> &Config {
        &self.pool.manager().config
    }

    /// Sends `commands` together, and returns the reply to the first. They must be safe to repeat.
    pub(crate) fn query<T: FromRedisValue>(
        &self,
        commands: &Pipeline,
        deadline: &Deadline,
    ) -> Result<T, Error> {
        let reply = self.runtime.run(self.request(commands, deadline))??;
        Ok(T::from_redis_value(reply).map_err(|_| Failure::NotRedis)?)
    }

    async fn request(&self, commands: &Pipeline, deadline: &Deadline) -> Result<Value, Failure> {
        let connection = self.connection(deadline).await?;
        let was_idle = Object::metrics(&connection).recycle_count > 0;
        match request_on(connection, commands, deadline).await {
            // Servers close idle connections, and all of them when they restart.
            Err(Failure::HungUp) if was_idle => {
                self.pool.retain(|_, _| false);
                request_on(self.connection(deadline).await?, commands, deadline).await
            }
            result => result,
        }
    }

    async fn connection(&self, deadline: &Deadline) -> Result<Object<Connector>, Failure> {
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

/// `connection` goes back to the pool only after a reply that the server has not refused.
async fn request_on(
    mut connection: Object<Connector>,
    commands: &Pipeline,
    deadline: &Deadline,
) -> Result<Value, Failure> {
    connection.meter.begin(deadline);
    let replies = deadline.wait_for(connection.exchange(commands)).await;
    let reply = replies
        .map_err(Failure::from)
        .flatten()
        .and_then(|replies| accepted(replies.into_iter().next().ok_or(Failure::NotRedis)?));
    if reply.is_err() || connection.meter.carried() > MAX_KEPT_BUFFER {
        drop(Object::take(connection));
    }
    reply
}
