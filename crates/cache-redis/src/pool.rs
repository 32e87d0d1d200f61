//! Opening connections, and keeping them for the next request.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use jitkit_cache_remote::Endpoint;
use redis::{Pipeline, Value};
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};

use crate::config::Config;
use crate::connection::Connection;
use crate::failure::Failure;
use crate::socket::Socket;
use crate::tls;

const MAX_IDLE: usize = 8;
/// Firewalls forget a quiet connection and tell neither end. Using it would cost a timeout.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

/// Each request has a connection to itself, so an upload never holds up a read.
pub(crate) struct Pool {
    pub(crate) endpoint: Endpoint,
    pub(crate) config: Config,
    tls: OnceLock<Result<Arc<ClientConfig>, String>>,
    /// With the time of their last use, the latest last.
    idle: Mutex<Vec<(Connection, Instant)>>,
}

impl Pool {
    pub(crate) fn new(endpoint: Endpoint, config: Config) -> Self {
        Self { endpoint, config, tls: OnceLock::new(), idle: Mutex::default() }
    }

    /// Sends `commands` together, and returns the reply to the first. They must be safe to repeat.
    pub(crate) fn request(&self, commands: &Pipeline, started: Instant) -> Result<Value, Failure> {
        let kept = self.idle().pop().filter(|(_, used)| used.elapsed() < MAX_IDLE_TIME);
        if let Some((connection, _)) = kept {
            match self.request_on(connection, commands, started) {
                // Servers close idle connections, and all of them when they restart.
                Err(failure) if failure.is_hang_up() => {}
                result => return result,
            }
        }
        self.request_on(self.connect(started)?, commands, started)
    }

    fn request_on(
        &self,
        mut connection: Connection,
        commands: &Pipeline,
        started: Instant,
    ) -> Result<Value, Failure> {
        connection.begin(started);
        let reply = accepted(connection.exchange(commands)?.swap_remove(0))?;
        let mut idle = self.idle();
        if idle.len() == MAX_IDLE {
            idle.remove(0);
        }
        idle.push((connection, Instant::now()));
        Ok(reply)
    }

    fn connect(&self, started: Instant) -> Result<Connection, Failure> {
        let Config { host, port, credentials, database, is_tls, .. } = &self.config;
        let tls = is_tls.then(|| self.tls_session()).transpose().map_err(Failure::Setting)?;
        let socket = Socket::connect((host, *port), &self.endpoint, started)?;
        let mut connection = Connection::new(socket, tls);

        // The first request does not ride along: were `SELECT` refused, it would go to database 0.
        let mut greeting = redis::pipe();
        if !credentials.is_empty() {
            greeting.cmd("AUTH").arg(credentials);
        }
        if *database != 0 {
            greeting.cmd("SELECT").arg(database);
        }
        for reply in connection.exchange(&greeting)? {
            accepted(reply)?;
        }
        Ok(connection)
    }

    fn tls_session(&self) -> Result<ClientConnection, String> {
        let Config { host, ca_file, .. } = &self.config;
        let trust = self.tls.get_or_init(|| tls::client_config(ca_file.as_deref())).clone()?;
        let name = ServerName::try_from(host.clone()).map_err(|it| format!("{host}: {it}"))?;
        ClientConnection::new(trust, name).map_err(|it| it.to_string())
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Connection, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn accepted(reply: Value) -> Result<Value, Failure> {
    match reply {
        Value::ServerError(why) => Err(Failure::Refused(why)),
        reply => Ok(reply),
    }
}
