//! A TCP connection on which nothing waits for long: not a name, not silence, not a trickle.

use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use jitkit_cache_remote::Endpoint;

/// So much of a request may still be in the system's buffers when its last write returns.
const IN_FLIGHT: u64 = 4 << 20;

/// The deadline of a request moves with the bytes that it has carried. So a large record gets the
/// time that it needs, and a server gains none by announcing one.
pub(crate) struct Socket {
    stream: TcpStream,
    endpoint: Endpoint,
    started: Instant,
    sent: u64,
    received: u64,
}

impl Socket {
    /// Connects, as part of a request that began at `started`.
    pub(crate) fn connect(
        (host, port): (&str, u16),
        endpoint: &Endpoint,
        started: Instant,
    ) -> io::Result<Self> {
        let time_left = || time_left(started, endpoint.timeout());
        let addresses = resolve(host, port, time_left()?)?;
        let mut stream = Err(io::Error::other(format!("{host} has no address")));
        for (tried, address) in addresses.iter().enumerate() {
            // An address that swallows packets must leave time for the others.
            let share = time_left()? / (addresses.len() - tried) as u32;
            stream = TcpStream::connect_timeout(address, share);
            if stream.is_ok() {
                break;
            }
        }
        let stream = stream?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, endpoint: endpoint.clone(), started, sent: 0, received: 0 })
    }

    /// Sets the clock for a request that began at `started`.
    pub(crate) fn begin(&mut self, started: Instant) {
        (self.started, self.sent, self.received) = (started, 0, 0);
    }

    fn patience(&self) -> io::Result<Duration> {
        let in_all = time_left(self.started, self.endpoint.timeout_for(self.sent + self.received))?;
        Ok(in_all.min(self.endpoint.timeout_for(self.sent.min(IN_FLIGHT))))
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(self.patience()?))?;
        let len = self.stream.read(buffer).map_err(as_timeout)?;
        self.received += len as u64;
        Ok(len)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(self.patience()?))?;
        let len = self.stream.write(bytes).map_err(as_timeout)?;
        self.sent += len as u64;
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn time_left(started: Instant, limit: Duration) -> io::Result<Duration> {
    let left = limit.checked_sub(started.elapsed()).filter(|left| !left.is_zero());
    left.ok_or_else(|| io::ErrorKind::TimedOut.into())
}

/// Unix reports a socket's timeout as `WouldBlock`, which rustls would take for "try again".
fn as_timeout(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::WouldBlock => io::ErrorKind::TimedOut.into(),
        _ => error,
    }
}

/// The system's resolver has no timeout, so it runs on a thread that can be left behind.
fn resolve(host: &str, port: u16, limit: Duration) -> io::Result<Vec<SocketAddr>> {
    if let Ok(address) = host.parse::<IpAddr>() {
        return Ok(vec![(address, port).into()]);
    }
    let (place, (sender, found)) = ((host.to_owned(), port), mpsc::sync_channel(1));
    let look_up = move || sender.send(place.to_socket_addrs().map(Vec::from_iter)).is_ok();
    thread::Builder::new().name("jitkit-resolve".into()).spawn(look_up)?;
    let slow = |_| io::Error::other(format!("{host} was not resolved within {limit:.1?}"));
    found.recv_timeout(limit).map_err(slow)?
}
