//! How long a request may take.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jitkit_cache_core::{Error, ErrorKind};

use crate::Endpoint;
use crate::endpoint::transfer_time;

/// When one request must be over. Clones share the request's progress.
///
/// The deadline is extended for each byte that is actually transferred. So a large record gets the
/// time that it needs, but merely announcing a large size gains a server nothing. A server that
/// falls silent gets one timeout, however much it has sent before.
#[derive(Clone, Debug)]
pub struct Deadline {
    timeout: Duration,
    started: Instant,
    max_in_flight: u64,
    progress: Arc<Mutex<Progress>>,
}

#[derive(Debug)]
struct Progress {
    sent: u64,
    received: u64,
    latest: Instant,
}

impl Deadline {
    /// The deadline of a request to `endpoint` that begins now.
    pub fn start(endpoint: &Endpoint) -> Self {
        let started = Instant::now();
        let progress = Arc::new(Mutex::new(Progress { sent: 0, received: 0, latest: started }));
        Self { timeout: endpoint.timeout(), started, max_in_flight: u64::MAX, progress }
    }

    /// Says that at most `bytes` of those [`sent`](Self::sent) can still be on their way, as in a
    /// socket's buffer. By default all can, and the server may be silent until they have arrived.
    #[must_use]
    pub fn with_max_in_flight(self, bytes: u64) -> Self {
        Self { max_in_flight: bytes, ..self }
    }

    /// Notes that `bytes` were handed over for sending.
    pub fn sent(&self, bytes: usize) {
        let mut progress = self.progress();
        progress.sent = progress.sent.saturating_add(bytes as u64);
        progress.latest = Instant::now();
    }

    /// Notes that `bytes` of the answer have come.
    pub fn received(&self, bytes: usize) {
        let mut progress = self.progress();
        progress.received = progress.received.saturating_add(bytes as u64);
        progress.latest = Instant::now();
    }

    /// How long the request may wait for its next progress.
    ///
    /// # Errors
    ///
    /// If the deadline has passed.
    pub fn time_left(&self) -> Result<Duration, Error> {
        self.time_left_at(Instant::now())
    }

    /// Waits for `step`, which may report progress meanwhile. It needs a tokio runtime with timers.
    ///
    /// # Errors
    ///
    /// If the deadline passes first. `step` is then dropped.
    #[cfg(feature = "tokio")]
    pub async fn wait_for<T>(&self, step: impl Future<Output = T>) -> Result<T, Error> {
        let mut step = std::pin::pin!(step);
        loop {
            // A step that is ready still counts when this thread has been held up past the deadline.
            let time_left = self.time_left().unwrap_or_default();
            match tokio::time::timeout(time_left, &mut step).await {
                Ok(output) => return Ok(output),
                Err(_) => self.time_left()?,
            };
        }
    }

    fn time_left_at(&self, now: Instant) -> Result<Duration, Error> {
        let Progress { sent, received, latest } = *self.progress();
        let in_all = self.timeout + transfer_time(sent.saturating_add(received));
        let in_flight = transfer_time(sent.min(self.max_in_flight));
        let left = in_all.saturating_sub(now - self.started);
        let left = left.min((self.timeout + in_flight).saturating_sub(now - latest));
        if left.is_zero() {
            // In whole seconds, so that a small request names the timeout that the user has set.
            let limit = self.timeout + Duration::from_secs(in_flight.as_secs());
            let why = format_args!("no whole answer within {limit:.1?}");
            return Err(Error::new(ErrorKind::Io, why));
        }
        Ok(left)
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn bytes_buy_time_but_silence_gets_one_timeout() {
        // Sent, received, the second of the latest progress, and the second of the deadline.
        for (sent, received, latest, expected) in [
            (0, 0, 0, 2),
            (0, MIB, 5, 6),
            (0, 100 * MIB, 5, 7),
            (MIB, 0, 0, 6),
            (100 * MIB, 0, 5, 5 + 2 + 16),
        ] {
            let deadline = Deadline::start(&Endpoint::new("test://")).with_max_in_flight(4 * MIB);
            let at = |seconds| deadline.started + Duration::from_secs(seconds);
            *deadline.progress() = Progress { sent, received, latest: at(latest) };
            assert_eq!(deadline.time_left_at(at(expected - 1)), Ok(Duration::from_secs(1)));
            assert!(deadline.time_left_at(at(expected)).is_err(), "{sent}, {received}");
        }
    }
}
