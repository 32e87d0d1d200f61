//! How long a request may take.

use std::time::Instant;

use jitkit_cache_remote::Endpoint;

use crate::failure::Failure;

/// The deadline of a request moves with the bytes that it has carried. So a large record gets the
/// time that it needs, and a server gains none by announcing one.
pub(crate) struct Pace {
    endpoint: Endpoint,
    started: Instant,
    carried: u64,
}

impl Pace {
    pub(crate) fn start(endpoint: &Endpoint) -> Self {
        Self { endpoint: endpoint.clone(), started: Instant::now(), carried: 0 }
    }

    pub(crate) fn received(&mut self, bytes: usize) {
        self.carried += bytes as u64;
    }

    /// Waits for an answer, or for the next piece of one.
    pub(crate) async fn wait<T>(
        &self,
        step: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Failure> {
        self.send(0, step).await
    }

    /// Waits for a step that uploads `bytes`, whose progress cannot be seen.
    pub(crate) async fn send<T>(
        &self,
        bytes: usize,
        step: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Failure> {
        let for_step = self.endpoint.timeout_for(bytes as u64);
        let in_all = self.endpoint.timeout_for(self.carried + bytes as u64);
        let limit = for_step.min(in_all.saturating_sub(self.started.elapsed()));
        match tokio::time::timeout(limit, step).await {
            Ok(result) => result.map_err(Failure::Client),
            Err(_) => Err(Failure::TimedOut(for_step)),
        }
    }
}
