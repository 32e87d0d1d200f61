//! Bringing a request to the right server: the only one, a cluster's node, or the primary that the
//! sentinels name.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use futures_util::future::select_ok;
use jitkit_cache_core::{Error, ErrorKind};
use jitkit_cache_remote::{Deadline, InlineRuntime};
use redis::{FromRedisValue, Pipeline, Value};

use crate::config::{Config, Login, ServerAddress};
use crate::connection::Tls;
use crate::failure::Failure;
use crate::server::Server;
use crate::slots::{self, Slots};

/// How many servers one request may be sent to.
const MAX_HOPS: usize = 4;

pub(crate) struct Client {
    pub(crate) config: Config,
    tls: Option<Arc<Tls>>,
    routes: Mutex<Routes>,
    runtime: InlineRuntime,
}

#[derive(Default)]
struct Routes {
    servers: HashMap<ServerAddress, Server>,
    /// Where a key goes whose slot is not known.
    entry_node: Option<ServerAddress>,
    slots: Slots,
}

impl Client {
    pub(crate) fn new(config: Config) -> Self {
        let tls = config.is_tls.then(|| Arc::new(Tls::new(config.ca_file.clone())));
        Self { config, tls, routes: Mutex::default(), runtime: InlineRuntime::default() }
    }

    /// Sends `commands` together to the server that has `key`, and returns the reply to the first.
    /// They must be safe to repeat.
    pub(crate) fn query<T: FromRedisValue>(
        &self,
        key: &str,
        commands: &Pipeline,
        deadline: &Deadline,
    ) -> Result<T, Failure> {
        typed(self.runtime.run(self.route(key, commands, deadline))??)
    }

    /// Like [`query`](Self::query), to one of the [`primaries`](Self::primaries).
    pub(crate) fn query_at<T: FromRedisValue>(
        &self,
        address: &ServerAddress,
        commands: &Pipeline,
        deadline: &Deadline,
    ) -> Result<T, Error> {
        Ok(typed(self.runtime.run(self.server(address).request(commands, 0, deadline))??)?)
    }

    /// Every server that holds keys.
    pub(crate) fn primaries(&self, deadline: &Deadline) -> Result<Vec<ServerAddress>, Error> {
        let find = async {
            let entry_node = self.entry_node(deadline).await?;
            let slots = self.slots(&entry_node, deadline).await;
            Ok::<_, Failure>(slots.map_or(vec![entry_node], |slots| slots.primaries()))
        };
        Ok(self.runtime.run(find)??)
    }

    async fn route(
        &self,
        key: &str,
        commands: &Pipeline,
        deadline: &Deadline,
    ) -> Result<Value, Failure> {
        let (mut importer, mut hops) = (None, 0);
        loop {
            let owner = importer.clone().or_else(|| self.routes().slots.owner(key).cloned());
            let address = match owner {
                Some(owner) => owner,
                None => self.entry_node(deadline).await?,
            };
            let server = self.server(&address);
            let reply = match importer.take() {
                // A node that is importing a slot serves it only after an `ASKING` command.
                Some(_) => server.request(&asking(commands), 1, deadline).await,
                None => server.request(commands, 0, deadline).await,
            };
            hops += 1;
            let failure = match reply {
                Err(failure) if hops < MAX_HOPS => failure,
                reply => return reply,
            };
            let target =
                failure.details().and_then(|details| slots::redirection(details, &address));
            match (failure.code(), target) {
                (Some("MOVED"), Some(owner)) => self.refresh_slots(key, owner, deadline).await,
                (Some("ASK"), Some(node)) => importer = Some(node),
                // The server has gone, or is no longer the primary.
                (Some("READONLY") | None, _) if self.forget_routes(&address) => {
                    if deadline.time_left().is_err() {
                        return Err(failure);
                    }
                }
                _ => return Err(failure),
            }
        }
    }

    async fn entry_node(&self, deadline: &Deadline) -> Result<ServerAddress, Failure> {
        let known = self.routes().entry_node.clone();
        let entry_node = match (known, &self.config.primary, &self.config.seeds[..]) {
            (Some(known), ..) => return Ok(known),
            (None, None, [only]) => only.clone(),
            // All at once, since one that swallows packets must leave time for the others.
            (None, _, seeds) => {
                select_ok(seeds.iter().map(|seed| self.entry_node_from(seed, deadline).boxed()))
                    .await?
                    .0
            }
        };
        self.routes().entry_node = Some(entry_node.clone());
        Ok(entry_node)
    }

    /// The primary, if `seed` is a sentinel; or else `seed`, if it can be reached.
    async fn entry_node_from(
        &self,
        seed: &ServerAddress,
        deadline: &Deadline,
    ) -> Result<ServerAddress, Failure> {
        let Some(name) = &self.config.primary else {
            return self.server(seed).connection(deadline).await.map(|_| seed.clone());
        };
        let (sentinel, mut ask) = (self.open(seed, &self.config.sentinel_login), redis::pipe());
        ask.cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(name);
        let reply = sentinel.request(&ask, 0, deadline).await.map_err(Failure::of_sentinel)?;
        let (host, port) = typed::<Option<(String, u16)>>(reply)?.ok_or_else(|| {
            let why = format_args!("the sentinel at {seed} knows no primary called {name:?}");
            Error::new(ErrorKind::Invalid, why)
        })?;
        Ok(ServerAddress::Tcp(host, port))
    }

    async fn refresh_slots(&self, key: &str, owner: ServerAddress, deadline: &Deadline) {
        match self.slots(&owner, deadline).await {
            Some(slots) if slots.owner(key) == Some(&owner) => self.routes().slots = slots,
            _ => self.routes().slots.learn(key, owner),
        }
    }

    /// `None` unless `node` is in a cluster, and lets this user ask.
    async fn slots(&self, node: &ServerAddress, deadline: &Deadline) -> Option<Slots> {
        let mut ask = redis::pipe();
        ask.cmd("CLUSTER").arg("SLOTS");
        let reply = self.server(node).request(&ask, 0, deadline).await;
        Some(Slots::parse(reply.and_then(typed).ok()?, node))
    }

    /// Drops every route, and says whether a request could now go somewhere else than `failed`.
    fn forget_routes(&self, failed: &ServerAddress) -> bool {
        let mut routes = self.routes();
        let other_node = routes.slots.primaries().into_iter().find(|node| node != failed);
        let has_others = other_node.is_some() || self.config.seeds != [failed.clone()];
        if has_others {
            (routes.entry_node, routes.slots) = (other_node, Slots::default());
        }
        has_others
    }

    fn server(&self, address: &ServerAddress) -> Server {
        let mut routes = self.routes();
        let open = || self.open(address, &self.config.login);
        routes.servers.entry(address.clone()).or_insert_with(open).clone()
    }

    fn open(&self, address: &ServerAddress, login: &Login) -> Server {
        Server::new(address.clone(), login.clone(), self.tls.clone())
    }

    fn routes(&self) -> MutexGuard<'_, Routes> {
        self.routes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn asking(commands: &Pipeline) -> Pipeline {
    let mut asking = redis::pipe();
    for command in commands.cmd_iter() {
        asking.cmd("ASKING").add_command(command.clone());
    }
    asking
}

fn typed<T: FromRedisValue>(reply: Value) -> Result<T, Failure> {
    T::from_redis_value(reply).map_err(|_| Failure::NotRedis)
}
