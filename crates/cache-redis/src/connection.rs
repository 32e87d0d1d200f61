//! A connection of the redis crate's, logged in and with its database chosen.
//!
//! We open the stream and hand it to the crate. A stream that the crate opened could not be
//! [metered](crate::meter), and for TLS the crate would install a process-wide cryptography
//! provider.

use std::convert::Infallible;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Either, join_all, pending, select, select_ok};
use jitkit_cache_core::{Error, ErrorKind};
use jitkit_cache_remote::tls;
use redis::aio::{AsyncStream, MultiplexedConnection};
use redis::{AsyncConnectionConfig, Pipeline, RedisConnectionInfo, Value};
use tokio::net::{TcpStream, lookup_host};
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;

use crate::config::{Login, ServerAddress};
use crate::failure::{CA_FILE, Failure};
use crate::meter::{Meter, Metered};

/// Firewalls forget a quiet connection and tell neither end. Using it would cost a timeout.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

pub(crate) struct Connection {
    client: MultiplexedConnection,
    /// Does the client's I/O, and never ends. It is not spawned, so a drop closes the stream at once.
    driver: BoxFuture<'static, Infallible>,
    pub(crate) meter: Meter,
}

impl Connection {
    /// One round trip, with a reply for each command.
    pub(crate) async fn exchange(&mut self, commands: &Pipeline) -> Result<Vec<Value>, Failure> {
        // The driver writes them together. Sent as one pipeline, they would report an answer that
        // is too large, or is not Redis's, as a closed connection.
        let replies = join_all(commands.cmd_iter().map(|command| {
            let mut client = self.client.clone();
            async move { client.send_packed_command(command).await }
        }));
        match select(replies, &mut self.driver).await {
            Either::Left((replies, _)) => replies.into_iter().map(|reply| Ok(reply?)).collect(),
            Either::Right((never, _)) => match never {},
        }
    }
}

/// The TLS client that all of a backend's servers share. It is made for the first connection.
pub(crate) struct Tls {
    ca_file: Option<PathBuf>,
    connector: OnceLock<Result<TlsConnector, Error>>,
}

impl Tls {
    pub(crate) fn new(ca_file: Option<PathBuf>) -> Self {
        Self { ca_file, connector: OnceLock::new() }
    }

    fn for_host(&self, host: &str) -> Result<(TlsConnector, ServerName<'static>), Error> {
        let connector = self.connector.get_or_init(|| {
            let trust = tls::Trust::load(self.ca_file.as_deref(), CA_FILE)?;
            Ok(Arc::new(tls::client_config(trust)?).into())
        });
        let name = ServerName::try_from(host.to_owned())
            .map_err(|cause| Error::new(ErrorKind::Invalid, format_args!("{host}: {cause}")))?;
        Ok((connector.clone()?, name))
    }
}

type Stream = Box<dyn AsyncStream + Send + Unpin>;

/// Opens a pool's connections. Its caller sets the time limit.
pub(crate) struct Connector {
    pub(crate) address: ServerAddress,
    pub(crate) login: Login,
    pub(crate) tls: Option<Arc<Tls>>,
}

impl Connector {
    async fn stream(&self, meter: Meter) -> Result<Stream, Failure> {
        match &self.address {
            ServerAddress::Tcp(host, port) => self.tcp_stream(host, *port, meter).await,
            #[cfg(unix)]
            ServerAddress::Socket(path) => Ok(Box::new(Metered {
                stream: tokio::net::UnixStream::connect(path).await?,
                meter,
            })),
            #[cfg(not(unix))]
            ServerAddress::Socket(_) => {
                Err(Error::new(ErrorKind::Invalid, "this system has no Unix sockets").into())
            }
        }
    }

    async fn tcp_stream(&self, host: &str, port: u16, meter: Meter) -> Result<Stream, Failure> {
        let tls = self.tls.as_ref().map(|tls| tls.for_host(host)).transpose()?;
        // All at once, since an address that swallows packets must leave time for the others.
        let addresses = lookup_host((host, port)).await?;
        let attempts = Vec::from_iter(addresses.map(|address| TcpStream::connect(address).boxed()));
        if attempts.is_empty() {
            return Err(io::Error::other(format!("{host} has no address")).into());
        }
        let (stream, _) = select_ok(attempts).await?;
        stream.set_nodelay(true)?;
        let stream = Metered { stream, meter };
        Ok(match tls {
            Some((connector, name)) => Box::new(connector.connect(name, stream).await?),
            None => Box::new(stream),
        })
    }

    /// The crate's own login would take only a password in UTF-8, and lose the code of a refusal.
    async fn log_in(&self, connection: &mut Connection) -> Result<(), Failure> {
        let (Login { credentials, database }, mut commands) = (&self.login, redis::pipe());
        if !credentials.is_empty() {
            commands.cmd("AUTH").arg(credentials);
        }
        if *database != 0 {
            commands.cmd("SELECT").arg(database);
        }
        for reply in connection.exchange(&commands).await? {
            accepted(reply)?;
        }
        Ok(())
    }
}

impl Manager for Connector {
    type Type = Connection;
    type Error = Failure;

    async fn create(&self) -> Result<Connection, Failure> {
        let meter = Meter::default();
        let stream = self.stream(meter.clone()).await?;
        // Naming the library to the server would cost a round trip.
        let info = RedisConnectionInfo::default().set_skip_set_lib_name();
        let config = AsyncConnectionConfig::new().set_response_timeout(None);
        let (client, driver) =
            MultiplexedConnection::new_with_config(&info, stream, config).await?;
        let mut connection =
            Connection { client, driver: driver.then(|()| pending()).boxed(), meter };
        self.log_in(&mut connection).await?;
        Ok(connection)
    }

    async fn recycle(&self, _: &mut Connection, metrics: &Metrics) -> RecycleResult<Failure> {
        let is_fresh = metrics.last_used() < MAX_IDLE_TIME;
        is_fresh.then_some(()).ok_or(RecycleError::message("it has been idle for too long"))
    }
}

/// `reply`, unless it is the server's refusal.
pub(crate) fn accepted(reply: Value) -> Result<Value, Failure> {
    match reply {
        Value::ServerError(why) => Err(Failure::Refused(why)),
        reply => Ok(reply),
    }
}
